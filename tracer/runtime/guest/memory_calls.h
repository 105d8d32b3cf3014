#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// Carries out mmap, munmap, mprotect and their kin. They close the translations of the memory that
/// they change, and never act on the runtime's own: to the guest it is neither free nor mapped.
long do_memory_call(Runtime& runtime, const Syscall& call);

/// getrlimit, setrlimit and prlimit64. The runtime's memory comes on top of a limit on memory.
long do_resource_limit(const Runtime& runtime, const Syscall& call);

}  // namespace branchfuzz::runtime
