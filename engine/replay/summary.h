#pragma once

#include "engine/replay/replay.h"

namespace branchfuzz {

/// A part of what the text and the page say of a run. All of it is safe to print.
struct SummaryPart {
    /// The first has none: it goes with the verdict.
    std::string title;
    /// Each is indented.
    std::string lines{};
    /// A sentence that comes before those.
    std::string lead{};
};

std::vector<SummaryPart> summarise(const Replay& replay);

}  // namespace branchfuzz
