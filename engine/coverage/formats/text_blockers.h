#pragma once

#include <string>

#include "engine/coverage/blockers/blockers.h"

namespace branchfuzz {

/// The lines of one blocker in the text report.
std::string blocker_text(const ProgramCoverage& coverage, const Blocker& blocker);

}  // namespace branchfuzz
