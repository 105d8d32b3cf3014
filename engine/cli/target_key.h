/// What the cache of runs must know of a target before it runs.
#pragma once

#include "engine/cli/target.h"

namespace branchfuzz {

/// Whether a run is a function of the key, the input and the paths that the guest kernel sees it
/// use, and leaves nothing behind that the user has asked for.
bool has_repeatable_runs(const Target& target);

/// A text that differs between two commands unless they start the same target in the same way, with
/// the same build of branchfuzz, as the same user, since the same boot of the same machine.
std::string key_of_target(const Target& target, std::size_t largest_input);

}  // namespace branchfuzz
