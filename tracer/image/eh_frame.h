#pragma once

#include <cstdint>
#include <vector>

#include "tracer/image/code_image.h"

namespace branchfuzz {

/// The code that each entry of an .eh_frame describes, up to the first entry that is broken.
/// `offset` is where `frames` is loaded.
std::vector<CodeRange> read_eh_frame(ByteView frames, std::uint32_t offset);

}  // namespace branchfuzz
