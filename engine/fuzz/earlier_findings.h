#pragma once

#include "engine/fuzz/runner.h"

namespace branchfuzz {

/// Before seeds run: gives the campaign's crashes their groups in this build, so that a seed that
/// is one of them is not saved again.
void recognise_findings(CampaignState& state, Runner& runner);

/// Once the queue has run: records the target, and takes up the findings that the campaign already
/// has. If the program or a covered module is a new build, it says so and runs them all again.
void take_up_findings(CampaignState& state, Runner& runner);

}  // namespace branchfuzz
