#pragma once

#include "engine/store/crash_record.h"

namespace branchfuzz {

/// Plays a crash record into a sink as one run, in order or as counts. Throws an Error if it cannot
/// be read, or holds nothing that the sink wants.
void play_crash_record(const fs::path& path, ModuleSet& modules, TraceSink& sink,
                       const fs::path& symfs = {});

/// How often the run took each edge. With `arrivals`, as TraceSink::Wants has them.
std::map<Edge, std::uint64_t> count_edges(const CrashRecord& record, bool arrivals = false);

}  // namespace branchfuzz
