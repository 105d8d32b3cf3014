#pragma once

#include "engine/fuzz/worker.h"

namespace branchfuzz {

/// Throws an Error if the target ignores its input, or never loads a module that is to be covered.
/// If its snapshots are not to be trusted, all workers give them up.
void check_target(CampaignState& state, std::deque<Worker>& workers);

}  // namespace branchfuzz
