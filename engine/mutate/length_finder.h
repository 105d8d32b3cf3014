#pragma once

#include "engine/mutate/losses.h"

namespace branchfuzz {

/// Adds lengths, offsets and counts to the input's layout, in about `most_runs`.
///
/// A number is one if raising it loses coverage, and inserting as much at the end of what it would
/// describe brings that back. Nested lengths may do so only together: then they are raised one
/// after the other, each time the one that brings back the most.
void find_lengths(Mutant& input, const Losses& losses, std::size_t most_runs);

}  // namespace branchfuzz
