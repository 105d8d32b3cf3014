#pragma once

#include "tracer/runtime/kernel/threads/host_task.h"

namespace branchfuzz::runtime {

/// For when every thread of `host` is blocked. If only a deadline or a timer can end that, the
/// clock jumps there. If another process or the world outside may, this waits in Linux, for a short
/// while at most, and the clock follows.
void wait_while_idle(Kernel& kernel, HostTask& host);

}  // namespace branchfuzz::runtime
