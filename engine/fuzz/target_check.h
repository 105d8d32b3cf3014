#pragma once

#include "engine/fuzz/worker.h"

namespace branchfuzz {

/// A seed, or else one of the earlier queue. Null if none can be read within the limit.
const InputFile* first_usable_input(CampaignState& state);

/// Throws an Error if the target ignores its input, or never loads a module that is to be covered.
void check_target(CampaignState& state, Worker& worker);

}  // namespace branchfuzz
