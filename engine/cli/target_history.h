/// A target's run once more, as a history.
#pragma once

#include "engine/cause/cause.h"
#include "engine/cli/target.h"

namespace branchfuzz {

/// Throws NoHistory.
std::unique_ptr<History> history_of(const Target& target, ModuleSet& modules,
                                    const CrashRecord& record);

/// Gives any NoHistory as the obstacle.
CauseSearch search_cause(const Target& target, ModuleSet& modules, const CauseRequest& request,
                         CodeGuide& guide);

}  // namespace branchfuzz
