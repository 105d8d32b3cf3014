/// The two listings of the text view, with their repeats folded.
#pragma once

#include "engine/replay/replay.h"

namespace branchfuzz {

/// The branches that lead up to the end of the record. Only those are decoded.
void write_last_branches(const Replay& replay, Output& out);

/// `innermost` describes where the thread is, if that is known.
void write_stack(CodeGuide& guide, const Ending& ending, const std::string& innermost, Output& out);

}  // namespace branchfuzz
