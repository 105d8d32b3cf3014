#pragma once

#include "engine/debug/gdb_link.h"
#include "tracer/history/history.h"

namespace branchfuzz {

/// Answers gdb until it leaves. It starts at the end of the history, and can change nothing in it.
void serve_gdb(GdbLink& link, History& history, const ModuleSet& modules);

}  // namespace branchfuzz
