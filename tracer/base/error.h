#pragma once

#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace branchfuzz {

/// A failure to tell the user about. Its first line names the thing and the cause, and the rest the
/// way out.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A check has failed inside branchfuzz. It says nothing of the target, so whoever tries a target
/// out and takes an Error for an answer must let this one pass.
class OwnFault : public Error {
public:
    using Error::Error;
};

inline std::string errno_text(int code = errno) {
    return std::generic_category().message(code);
}

}  // namespace branchfuzz
