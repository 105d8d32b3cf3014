#pragma once

#include "tracer/image/code_image.h"

namespace branchfuzz {

/// Whether the function at `offset` may read the general register `reg` before it writes it. If
/// not, the register holds only what some caller left there; or it is passed on to another module
/// or through a pointer, and the function that gets it is as good a place.
bool may_take_argument(const CodeImage& image, std::uint32_t offset, std::uint8_t reg);

}  // namespace branchfuzz
