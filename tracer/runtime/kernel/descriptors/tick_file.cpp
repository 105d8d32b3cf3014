#include "tracer/runtime/kernel/descriptors/tick_file.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>

#include "tracer/runtime/kernel/descriptors/descriptors.h"

namespace branchfuzz::runtime::tick_file {

long make(int flags) {
    return sys(SYS_timerfd_create, CLOCK_MONOTONIC, flags);
}

void add(int fd, std::uint64_t ticks) {
    constexpr unsigned long kSetTicks = _IOW('T', 0, std::uint64_t);
    std::uint64_t count = 0;
    if ((poll_now(fd, POLLIN) & POLLIN) != 0) sys(SYS_read, fd, &count, sizeof count);
    count += ticks;
    if (sys(SYS_ioctl, fd, kSetTicks, &count) != -ENOTTY) return;
    // A Linux without checkpoints can only be made to count one.
    const itimerspec long_ago{{}, {0, 1}};
    sys(SYS_timerfd_settime, fd, TFD_TIMER_ABSTIME, &long_ago, nullptr);
    while (poll_now(fd, POLLIN) == 0) sys(SYS_sched_yield);
}

void clear(int fd) {
    const itimerspec disarmed{};
    sys(SYS_timerfd_settime, fd, 0, &disarmed, nullptr);
}

}  // namespace branchfuzz::runtime::tick_file
