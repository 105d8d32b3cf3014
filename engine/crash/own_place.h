#pragma once

#include "engine/crash/failure_helpers.h"
#include "engine/crash/failure_words.h"
#include "engine/crash/first_throw.h"

namespace branchfuzz {

/// Where the program's own logic has gone wrong.
struct OwnPlace {
    /// The instruction or call, and then whatever tells apart the bugs that share it. Empty if no
    /// covered function is known.
    std::vector<Location> places;
    /// The conditional branch that has chosen to fail, there or in a helper; outside if none has.
    Location check{};
    /// The source's site in the program's last words is that of this place, not a helper's.
    bool has_named_site = false;
};

/// The active functions, the innermost first. `failed` is the instruction, or outside.
std::vector<Level> levels_of(CodeGuide& guide, const InnerCalls& calls, Location failed = {},
                             Edge decision = {});

/// The first level that is neither run-time code nor a helper.
OwnPlace find_own_place(CodeGuide& guide, std::vector<Level> levels, const FailureWords& words);

}  // namespace branchfuzz
