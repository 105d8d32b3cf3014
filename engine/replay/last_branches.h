#pragma once

#include "engine/replay/replay.h"

namespace branchfuzz {

/// The branches that lead up to the end of the record. Only those are decoded. Loops are folded.
void write_last_branches(const Replay& replay, Output& out);

}  // namespace branchfuzz
