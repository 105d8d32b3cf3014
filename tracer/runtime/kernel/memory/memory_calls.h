/// The calls on mappings. They tell the CPU of code that may have changed, and never act on the
/// runtime's own memory.
#pragma once

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/machine/range.h"

namespace branchfuzz::runtime::memory {

long brk(Call& call);
long mmap(Call& call);
long munmap(Call& call);
long mremap(Call& call);
/// Also pkey_mprotect.
long mprotect(Call& call);
long madvise(Call& call);
long shmat(Call& call);
long shmdt(Call& call);
/// mlock and its kin, which only check their range: locking would copy every page of a fork.
long lock(Call& call);

/// For abi::kGuardsExhaustedCall.
long refuse_unguarded(Call& call);

/// Whether the advice drops the content of private memory.
bool discards(int advice);

/// Unmaps what is the guest's in `range`.
long unmap(Kernel& kernel, Range range);
/// In a new child: does what the guest has advised for a fork.
void follow_fork_advice(Kernel& kernel);

}  // namespace branchfuzz::runtime::memory
