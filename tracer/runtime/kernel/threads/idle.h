#pragma once

#include "tracer/runtime/kernel/table.h"
#include "tracer/runtime/kernel/threads/host_task.h"

namespace branchfuzz::runtime {

class Descriptors;

/// What the threads of one host task wait for, together.
struct Awaited {
    /// Whether `fd` may be among that. What a poll set holds is not looked at.
    [[nodiscard]] bool may_watch(const Descriptors& table, int fd) const;

    std::int64_t deadline = kNever;
    Table<pollfd, 256> descriptors;
    /// Some wait can end unseen, or has.
    bool needs_retries = false;
    bool is_blocked_in_linux = false;
};

/// For when every thread of `host` is blocked. If only a deadline or a timer can end that, the
/// clock jumps there. If another process or the world outside may, this waits in Linux, for a short
/// while at most, and the clock follows.
void wait_while_idle(Kernel& kernel, HostTask& host);

}  // namespace branchfuzz::runtime
