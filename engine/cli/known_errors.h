#pragma once

#include "engine/cli/target.h"

namespace branchfuzz {

/// Gives a checked target a --known-error for each memory error that all of `samples` make and
/// survive, so that those hide no others. Its findings' records then have the option.
void learn_known_errors(Target& target, std::span<const Bytes> samples);

}  // namespace branchfuzz
