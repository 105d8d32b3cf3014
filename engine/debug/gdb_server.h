#pragma once

#include "engine/debug/gdb_link.h"
#include "tracer/history/history.h"

namespace branchfuzz {

/// Answers gdb until it leaves. The history must be at its end. Nothing in it can be changed.
void serve_gdb(GdbLink& link, History& history, const ModuleSet& modules);

}  // namespace branchfuzz
