#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// If the path in argument `index` leads to the guest's own folder under /proc, by whatever route:
/// sets the call's `proc_file`, and points the argument at `storage`, where it puts the path by
/// which Linux knows that file. Returns 0 or a negative errno.
long resolve_proc_path(Call& call, std::size_t index, abi::Path& storage);

/// Linux's own version of a file that is rewritten.
serve::File open_original(ProcFile file, int node);

}  // namespace branchfuzz::runtime
