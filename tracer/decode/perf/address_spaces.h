#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "tracer/decode/code_layout.h"

namespace branchfuzz::perf {

/// What each process of a recording had mapped as code, and when.
///
/// A trace cannot be cut exactly where a mapping was made. But no code runs before it is mapped, so
/// a mapping may as well hold from earlier on, as long as it replaces nothing. A process therefore
/// has few *epochs*, and a new one starts only where code is replaced.
class AddressSpaces {
public:
    /// Its locations are a file's number and an offset into that file.
    using Epoch = std::shared_ptr<const CodeLayout>;

    /// To be called in order of time.
    void map(std::uint32_t pid, std::uint64_t when, const CodeLayout::Range& range);
    void fork(std::uint32_t parent, std::uint32_t child, std::uint64_t when);

    /// Null for a process that mapped nothing.
    [[nodiscard]] Epoch at(std::uint32_t pid, std::uint64_t when) const;
    /// Whether `at` always gives the same.
    [[nodiscard]] bool is_constant(std::uint32_t pid) const;
    [[nodiscard]] bool knows(std::uint32_t pid) const { return processes_.contains(pid); }
    /// The first process that mapped code.
    [[nodiscard]] std::uint32_t first_pid() const { return first_pid_; }

private:
    struct Entry {
        std::uint64_t since;
        std::shared_ptr<CodeLayout> layout;
    };

    std::map<std::uint32_t, std::vector<Entry>> processes_;
    std::uint32_t first_pid_ = 0;
    std::size_t ranges_copied_ = 0;
};

}  // namespace branchfuzz::perf
