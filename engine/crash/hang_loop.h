#pragma once

#include "engine/crash/code_guide.h"

namespace branchfuzz {

/// The loop that a thread is in where its trace ends: the outermost one that has gone round lately.
/// It gives where the loop starts and the branch that goes back there, or nothing if there is none.
std::vector<Location> find_hang_loop(CodeGuide& guide, const StoredTrace& trace,
                                     const Ending& ending);

}  // namespace branchfuzz
