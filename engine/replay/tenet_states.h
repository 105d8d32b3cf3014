#pragma once

#include "engine/replay/replay.h"

namespace branchfuzz {

/// Writes a thread's covered instructions from the replay's history, as Tenet reads them: each with
/// the registers and the memory that have changed since the one before, whoever has changed them.
/// Returns false, with a note, if the history has no such thread.
bool write_tenet_states(const Replay& replay, std::uint32_t thread, Output& out);

}  // namespace branchfuzz
