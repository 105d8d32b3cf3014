#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// Runs a guest thread from its context's pc until it ends: into translated code, and out again for
/// whatever that cannot do itself.
[[noreturn]] void run_guest(Runtime& runtime, Thread& thread);

}  // namespace branchfuzz::runtime
