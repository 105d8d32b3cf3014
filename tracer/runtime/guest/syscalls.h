#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// The call that the thread's registers describe.
Syscall call_in(Thread& thread);

/// Carries out the SYSCALL instruction before the thread's pc. If a signal must come first, the pc
/// goes back to the instruction.
void handle_syscall(Runtime& runtime, Thread& thread);

/// Stands in for the vDSO function at the thread's pc, and returns from it. False if the
/// function would have faulted.
bool call_vdso(Runtime& runtime, Thread& thread);

}  // namespace branchfuzz::runtime
