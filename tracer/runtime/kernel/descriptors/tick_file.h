/// What stands for a timerfd or a signalfd in Linux: a timerfd that is never armed, and whose count
/// the kernel sets. So it can be read, polled and inherited as the real one would be.
#pragma once

#include <cstdint>

namespace branchfuzz::runtime::tick_file {

/// Returns the descriptor, or a negative errno. `flags` are O_CLOEXEC and O_NONBLOCK.
long make(int flags);
void add(int fd, std::uint64_t ticks);
void clear(int fd);

}  // namespace branchfuzz::runtime::tick_file
