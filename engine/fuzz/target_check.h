#pragma once

#include "engine/feedback/snapshot_check.h"
#include "engine/fuzz/worker.h"

namespace branchfuzz {

struct CheckedTarget {
    /// The input that it was checked with.
    Bytes seed;
    /// From the campaign's start to the end of its first run: about what another copy costs.
    Duration start_time{};
    /// Set if that has been left to LateStarts.
    std::optional<SnapshotCheck> snapshot_check{};
};

/// Throws an Error if the target ignores its input, or never loads a module that is to be covered.
/// If it is quick to start and its snapshots are not to be trusted, all workers give them up.
CheckedTarget check_target(CampaignState& state, std::deque<Worker>& workers);

}  // namespace branchfuzz
