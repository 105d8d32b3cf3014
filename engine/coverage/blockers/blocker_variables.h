#pragma once

#include "engine/coverage/blockers/blockers.h"

namespace branchfuzz {

/// A variable that keeps its first value in every run looks like a setting. But code that has never
/// run may write to it. Where that code is behind a blocker of the input's, the dependence of the
/// blockers that test the variable becomes unknown.
void doubt_settings(const ProgramCoverage& coverage, std::span<const Blocker> blockers,
                    std::span<Explanation> explanations);

}  // namespace branchfuzz
