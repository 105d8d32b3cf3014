#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::process {

/// execve and execveat. They execute the runtime again, which loads the new program.
long execve(Call& call);
/// A call that is going to fail does nothing, as when a shell tries each folder of its PATH.
Undo undo_execve(const Call& call);

/// In the new runtime: takes over what the process keeps through an execve.
void take_inheritance(Kernel& kernel, Thread& thread);

}  // namespace branchfuzz::runtime::process
