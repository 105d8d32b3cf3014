/// Unsigned LEB128.
#pragma once

#include <cstdint>

#include "engine/store/record_section.h"

namespace branchfuzz {

inline void append_varint(Bytes& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out.push_back(static_cast<std::uint8_t>(value | 0x80));
    out.push_back(static_cast<std::uint8_t>(value));
}

/// Takes a number off the front of `bytes`. Throws DamagedRecord.
inline std::uint64_t take_varint(ByteView& bytes) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const std::uint64_t byte = bytes.front();
        bytes = bytes.subspan(1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    throw DamagedRecord("a number in it has no end");
}

}  // namespace branchfuzz
