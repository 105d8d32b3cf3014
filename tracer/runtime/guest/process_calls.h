/// The system calls that start and end threads and processes. Whatever they start is translated
/// too.
#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// clone, fork and vfork.
long do_clone(Runtime& runtime, Thread& thread, const Syscall& call);
/// execve and execveat. They execute the runtime again, which loads the new program.
long do_execve(Runtime& runtime, Thread& thread, const Syscall& call);
/// exit and exit_group.
long do_exit(Runtime& runtime, Thread& thread, const Syscall& call);

}  // namespace branchfuzz::runtime
