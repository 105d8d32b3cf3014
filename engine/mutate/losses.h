#pragma once

#include <functional>

#include "engine/edit/mutant.h"

namespace branchfuzz {

/// Runs variants of an input, and says for each how many of that input's edges it has lost. An edge
/// that is taken less often is lost in part.
using Losses = std::function<std::vector<double>(std::span<const Mutant>)>;

}  // namespace branchfuzz
