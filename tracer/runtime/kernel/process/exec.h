#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::process {

struct ExecCheck {
    /// 0 if the program can be executed.
    long error;
    bool can_be_in_place = false;
};
/// For an execve or execveat of `path`, which becomes one that outlasts the call's descriptor.
ExecCheck check_exec(const Call& call, abi::Path& path);
/// Carries out one that has passed that check.
long execute(Call& call, const abi::Path& path, ExecCheck check);

/// execve and execveat. They execute the runtime again, which loads the new program, unless that
/// can be done in place (exec_in_place.h).
long execve(Call& call);
/// A call that is going to fail does nothing, as when a shell tries each folder of its PATH.
Undo undo_execve(const Call& call);

/// In the new runtime: takes over what the process keeps through an execve.
void take_inheritance(Kernel& kernel, Thread& thread);

}  // namespace branchfuzz::runtime::process
