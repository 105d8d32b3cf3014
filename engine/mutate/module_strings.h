#pragma once

#include <vector>

#include "tracer/image/module_set.h"

namespace branchfuzz {

/// The words among a module's constant strings, as tokens. Messages, which have spaces or formats
/// in them, are left out. Limit: 4,096 words, the shortest.
std::vector<Bytes> words_in(const Module& module);

}  // namespace branchfuzz
