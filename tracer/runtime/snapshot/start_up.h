#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// Whether a call may be made once, by the server, for all runs: it learns nothing of the input,
/// and a fork inherits all that it does. The first call that may not is where runs start.
bool can_share(const Runtime& runtime, const Syscall& call);

/// Whether the guest could learn from the file at `path` which descriptors it has.
bool shows_descriptors(Address path);

}  // namespace branchfuzz::runtime
