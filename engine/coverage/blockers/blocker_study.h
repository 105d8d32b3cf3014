/// Runs some inputs again, to learn what decides each blocker. The work is bounded by counts and
/// not by time, so a stable target gives the same answers each time.
#pragma once

#include <functional>
#include <memory>

#include "engine/coverage/blockers/blockers.h"
#include "tracer/history/history.h"

namespace branchfuzz {

/// The ways in which a target can be run again. Either may be missing.
struct StudyTools {
    /// One that logs compares.
    std::unique_ptr<Tracer> compares;
    /// Throws NoHistory.
    std::function<std::unique_ptr<History>(ByteView input)> history;
    Duration timeout{};
    std::size_t largest_input = 0;
};

/// The explanations of the first 5,000 of `blockers`.
std::vector<Explanation> study_blockers(const ProgramCoverage& coverage, const StudyTools& tools,
                                        std::span<const Blocker> blockers);

}  // namespace branchfuzz
