/// Unsigned LEB128.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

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

/// A text after its size.
inline void append_text(Bytes& out, std::string_view text) {
    append_varint(out, text.size());
    out.insert(out.end(), text.begin(), text.end());
}

/// Takes what `append_text` has written. Throws DamagedRecord.
inline ByteView take_sized(ByteView& bytes) {
    const std::uint64_t size = take_varint(bytes);
    if (size > bytes.size()) throw DamagedRecord("a text in it has no end");
    return std::exchange(bytes, bytes.subspan(size)).first(size);
}

inline std::string take_text(ByteView& bytes) {
    return std::string(as_text(take_sized(bytes)));
}

}  // namespace branchfuzz
