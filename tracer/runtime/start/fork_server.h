#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// Turns the process into the fork server, with the guest stopped at its entry point: dynamic
/// linking and the libraries' constructors are done. Returns in each run.
void serve_forks(Runtime& runtime, Thread& thread);

}  // namespace branchfuzz::runtime
