/// What decides some branches in one run.
#pragma once

#include "engine/cause/history_code.h"
#include "engine/cause/marked_data.h"

namespace branchfuzz {

struct WatchedBranch {
    Location branch;
    /// Each may be outside: the instruction that sets its flags, and the call that this tests.
    Location compare;
    Location call;
};

/// How a watched branch has run.
struct BranchSighting {
    bool has_run = false;
    /// Each time, it was on a value that no input could have changed (settled_values.h).
    bool is_settled = true;
    /// The input's bytes that it was decided by, the first time that any were.
    InputSpan bytes{};
    /// The first of the input's bytes that the function of its call has branched on.
    InputSpan bytes_in_call{};
    /// When its compare ran: the time of `bytes`, or else the first.
    std::optional<Moment> compare{};
};

/// Follows the first 64 KiB of the input through all of the history. A value is made from them if
/// it is computed from them, or is read from a table at an index that is. Gives a sighting for each
/// branch; none has run if the input was never used.
std::vector<BranchSighting> watch_branches(History& history, CodeGuide& guide,
                                           std::span<const WatchedBranch> branches,
                                           std::size_t input_size);

}  // namespace branchfuzz
