#pragma once

#include "tracer/runtime/kernel/process/text_writer.h"
#include "tracer/serve/lines.h"

namespace branchfuzz::runtime {

/// Rewrites the `lines` of `mounts` or `mountinfo` so that they are the same in every copy of the
/// target. Rust, Go and Java parse them to find their cgroup.
void write_mounts(const Kernel& kernel, ProcFile file, serve::LineReader& lines, TextWriter& out);

}  // namespace branchfuzz::runtime
