#pragma once

#include "tracer/image/recovery/code_map.h"
#include "tracer/image/recovery/code_sweep.h"
#include "tracer/image/recovery/landmarks.h"

namespace branchfuzz {

/// Divides the blocks of `map` into functions, and takes the way back from each call that cannot
/// return. Where the file gives no function's extent, one starts at a block that is called, whose
/// address is taken, or that the code before it has no way to reach.
void find_functions(CodeMap& map, const Landmarks& landmarks, const CodeSweep& sweep,
                    const Symbols& symbols);

}  // namespace branchfuzz
