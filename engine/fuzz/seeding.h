#pragma once

#include <deque>

#include "engine/fuzz/worker.h"

namespace branchfuzz {

/// Starts a campaign's corpus from its earlier queue and its seeds, and calibrates the timeout.
/// Seeds that crash or hang become findings. Throws an Error if no input at all can be fuzzed.
void seed_corpus(CampaignState& state, std::deque<Worker>& workers);

}  // namespace branchfuzz
