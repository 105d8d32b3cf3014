#pragma once

#include <cstddef>
#include <vector>

namespace branchfuzz {

/// How many cores this process may use, by its affinity and its cgroup's quota.
std::size_t available_cores();

/// A core for each of `count` workers, the idlest first, so that campaigns side by side spread out.
/// Cores repeat if there are too few.
std::vector<int> choose_cores(std::size_t count);

/// Keeps the calling thread on `core`. Cheap if it already is.
void pin_thread(int core);

}  // namespace branchfuzz
