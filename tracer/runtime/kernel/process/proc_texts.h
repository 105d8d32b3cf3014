#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Copies the text of one of the process's own /proc files from `from` to `to`, as it would read if
/// the guest ran on its own. `thread` is the one that it is about; null for the process.
void rewrite_proc_text(Kernel& kernel, ProcFile file, const Thread* thread, int from, int to);

}  // namespace branchfuzz::runtime
