#pragma once

#include <cstdint>
#include <vector>

#include "tracer/image/code_image.h"

namespace branchfuzz {

/// The code that each entry of an .eh_frame describes, up to the first entry that is broken.
/// `offset` is where `frames` is loaded, and `link_address` is what the linker gave offset 0.
std::vector<CodeRange> read_eh_frame(ByteView frames, std::uint32_t offset,
                                     std::uint64_t link_address);

}  // namespace branchfuzz
