#pragma once

#include "engine/mutate/losses.h"
#include "tracer/model/compares.h"

namespace branchfuzz {

/// Adds the checksums of known kinds to the input's layout. `compares` are those of its run.
///
/// A sum lies just before or after what it covers, or that ends the input. In an input of N bytes,
/// over 2 KiB, it covers up to 2^21/N bytes unless it starts in the first 32. Unless it is a 32-bit
/// CRC that the target has compared, mending it must save coverage.
void find_sums(Mutant& input, const Compares& compares, const Losses& losses);

}  // namespace branchfuzz
