#pragma once

#include "tracer/runtime/feed/feed.h"

namespace branchfuzz::runtime {

/// Makes the caller's state the whole target, for a snapshot in one of a daemon's processes. All of
/// them stay as they are for good, so that the descriptors which lead to them stay open. This
/// returns in a fork that has no children, and that the guest takes for the caller.
void take_over_target(Kernel& kernel, HostTask& host, Feed& feed);

}  // namespace branchfuzz::runtime
