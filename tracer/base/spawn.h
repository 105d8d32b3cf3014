#pragma once

#include <sys/types.h>

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace branchfuzz {

/// Starts a program in a session of its own, with only `environment`. It gets `descriptors` as 0,
/// 1, 2 and so on, and no others. There is no fork, whose cost would grow with the engine's memory.
pid_t spawn(const std::filesystem::path& program, const std::vector<std::string>& arguments,
            std::span<const int> descriptors, const std::vector<std::string>& environment = {});

/// The path of a helper program that is installed with this one.
std::filesystem::path helper_path(const std::string& name);

/// Pointers to `strings` and then a null, as execve takes them.
inline std::vector<char*> to_argv(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace branchfuzz
