#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// What the kernel left on the runtime's stack.
struct StartStack {
    char** arguments;
    /// As described in abi/runtime_start.h.
    char** environment;
    /// Nothing below here is in use.
    Address free_below;
};

/// Does the rest of an execve: maps the program and its dynamic loader, builds their stack, and
/// points `thread` at the first instruction. Returns the program's own entry point.
Address load_program(Runtime& runtime, Thread& thread, const StartStack& start);

}  // namespace branchfuzz::runtime
