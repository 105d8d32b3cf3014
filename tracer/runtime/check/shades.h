/// Reading and changing the shades of ranges of the heap (machine/shadow.h).
#pragma once

#include "tracer/runtime/machine/range.h"
#include "tracer/runtime/machine/shadow.h"

namespace branchfuzz::runtime::check {

/// What a block holds until it is written. Stores that no probe sees, such as Linux's, are noticed
/// by that. The program itself reads zeroes, as it would from a new heap.
constexpr std::uint8_t kFreshByte = 0xbe;

// The ranges must be in the part of the heap that is in use.

void paint(Range range, Shade shade);

/// The first address whose shade is forbidden, is uninitialised, or is either; else the end.
Address first_forbidden(Range range);
Address first_uninitialised(Range range);
Address first_shaded(Range range);

/// Makes the uninitialised bytes count as initialised.
void settle(Range range);

/// Whether something has written to a fresh byte.
bool has_unseen_store(Range range);

/// Gives the fresh bytes the zeroes that the program is to read, and the shade `undefined`.
void zero_fresh(Range range);

/// For a copy between blocks. Neither range may have a forbidden byte.
void copy_shades(Address to, Range from);

}  // namespace branchfuzz::runtime::check
