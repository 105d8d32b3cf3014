#pragma once

#include "engine/replay/replay.h"

namespace branchfuzz {

/// A call stack, with recursion folded.
/// `innermost` describes where the thread is, if that is known.
void write_stack(CodeGuide& guide, const Ending& ending, const std::string& innermost, Output& out);

}  // namespace branchfuzz
