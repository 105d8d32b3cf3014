#pragma once

#include <deque>

#include "engine/fuzz/worker.h"

namespace branchfuzz {

/// A seed, or else one of the earlier queue. Null if none can be read within the limit.
const InputFile* first_usable_input(CampaignState& state);

/// Throws an Error if the target ignores its input, or never loads a module that is to be covered.
void check_target(CampaignState& state, Worker& worker);

/// Starts a campaign's corpus from its earlier queue and its seeds, and calibrates the timeout.
/// Seeds that crash or hang become findings. Throws an Error if the target ignores its input, or if
/// no input at all can be fuzzed.
void seed_corpus(CampaignState& state, std::deque<Worker>& workers);

}  // namespace branchfuzz
