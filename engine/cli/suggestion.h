#pragma once

#include <string>
#include <vector>

namespace branchfuzz {

/// "Did you mean NAME? " for the one of `names` that `typed` is a slip for, or the start of; or
/// nothing.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names);

}  // namespace branchfuzz
