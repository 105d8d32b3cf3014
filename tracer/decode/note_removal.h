#pragma once

#include <cstdint>
#include <span>

namespace branchfuzz {

/// Turns the notes in `trace` (see PtPacket::is_note) into padding, for a libipt that does not know
/// them. The flow is the same, and so is the offset of each PSB. `trace` starts with one.
void remove_notes(std::span<std::uint8_t> trace);

}  // namespace branchfuzz
