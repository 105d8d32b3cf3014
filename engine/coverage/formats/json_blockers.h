#pragma once

#include <nlohmann/json.hpp>

#include "engine/coverage/blockers/blockers.h"

namespace branchfuzz {

/// The keys of a blocker's row that tell what decides it, and how to turn it.
nlohmann::ordered_json explanation_json(const ProgramCoverage& coverage, const Blocker& blocker,
                                        const Decision& decision);

}  // namespace branchfuzz
