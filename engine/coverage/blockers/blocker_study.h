/// Runs some inputs again, to learn what decides each blocker. The work is bounded by counts and
/// not by time, so a stable target gives the same answers each time.
#pragma once

#include <functional>
#include <memory>

#include "engine/coverage/blockers/blockers.h"
#include "tracer/history/history.h"

namespace branchfuzz {

/// Some inputs are also tried with so many more bytes, to see what depends on their size or on
/// bytes that they lack.
constexpr std::size_t kProbeSize = 4096;

/// The ways in which a target can be run again. Either may be missing.
struct StudyTools {
    /// One that logs compares.
    std::unique_ptr<Tracer> compares;
    /// Throws NoHistory.
    std::function<std::unique_ptr<History>(ByteView input)> history;
    Duration timeout{};
    /// The tracer has room for kProbeSize more.
    std::size_t largest_input = 0;
    /// The values of the variables that the user has passed to the target. No explanation has them.
    std::vector<std::string> secrets{};
    bool takes_messages = false;
    /// If not, copies of the target may share a file, and only one runs at a time.
    bool has_workers = false;
};

/// The explanations of the first 5,000 of `blockers`.
std::vector<Explanation> study_blockers(const ProgramCoverage& coverage, const StudyTools& tools,
                                        std::span<const Blocker> blockers);

}  // namespace branchfuzz
