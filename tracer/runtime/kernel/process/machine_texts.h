#pragma once

#include "tracer/runtime/kernel/process/text_writer.h"
#include "tracer/serve/lines.h"

namespace branchfuzz::runtime {

/// Rewrites the `lines` of a file under /proc that tells of the whole machine. That is shown as
/// idle, since its load and its free memory change from run to run.
void write_machine_text(Kernel& kernel, ProcFile file, serve::LineReader& lines, TextWriter& out);

}  // namespace branchfuzz::runtime
