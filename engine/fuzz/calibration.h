#pragma once

#include "engine/fuzz/worker.h"

namespace branchfuzz {

/// Compares runs from a snapshot with fresh ones, on the first seed and on its first half. If they
/// differ although the fresh ones repeat, all workers give up snapshots.
void calibrate_snapshots(CampaignState& state, std::deque<Worker>& workers);

}  // namespace branchfuzz
