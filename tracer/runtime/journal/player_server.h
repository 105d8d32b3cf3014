#pragma once

#include "tracer/runtime/journal/player.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::journal {

/// Ends the rest of the run, makes this process player 0, and carries out the engine's commands.
[[noreturn]] void serve_history(Kernel& kernel, Player& player);

}  // namespace branchfuzz::runtime::journal
