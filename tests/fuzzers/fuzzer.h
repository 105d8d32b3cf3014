/// What each file of this folder defines, to put one reader under libFuzzer.
/// scripts/fuzz-readers.sh builds and runs them.
#pragma once

#include <string>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz::testing {

/// Good inputs to start from.
std::vector<Bytes> fuzzing_seeds();
/// An Error is a fine answer to bad input, and is caught.
void read_fuzzed(ByteView input);

/// A path at which `content` can be read, until the next call.
std::string as_file(ByteView content);

}  // namespace branchfuzz::testing
