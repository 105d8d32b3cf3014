/// Futexes. Between threads that take turns they are modelled; between real threads they are
/// Linux's; and those that another process may share are both.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::threads {

long futex(Call& call);

/// Does what Linux does for a thread that ends: marks the robust futexes that it holds as their
/// owner's death, clears its id, and wakes those who wait for either.
void release_futexes(Kernel& kernel, Thread& thread);

}  // namespace branchfuzz::runtime::threads
