#pragma once

#include "engine/store/crash_record.h"

namespace branchfuzz {

/// Plays a crash record into a sink as one run, in order or as counts. Throws an Error if it cannot
/// be read, or holds nothing that the sink wants.
void play_crash_record(const fs::path& path, ModuleSet& modules, TraceSink& sink,
                       const fs::path& symfs = {});

}  // namespace branchfuzz
