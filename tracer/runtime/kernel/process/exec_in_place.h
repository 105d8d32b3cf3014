/// An execve that Linux does not see. To execute the runtime again and fill its cache takes longer
/// than most helper programs run, so the kernel clears the process itself where it can.
///
/// The program cannot tell: it gets the same addresses and the same state either way.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::process {

/// Before each call: notes what only Linux's own execve would know how to reset.
void note_for_exec(const Call& call);

/// As far as the process and its history decide.
bool may_execute_in_place(Kernel& kernel);
/// The same, and this execve's arguments and environment are small.
bool can_execute_in_place(const Call& call);

/// It does not return. `environment` is the runtime's.
void execute_in_place(Call& call, char** environment);

}  // namespace branchfuzz::runtime::process
