#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

namespace branchfuzz {

/// The children of a thread, given its folder under /proc.
std::vector<pid_t> children_of_thread(const std::filesystem::path& thread);

/// These processes, and after them their children, their children's children and so on.
std::vector<pid_t> with_descendants(std::vector<pid_t> family);

}  // namespace branchfuzz
