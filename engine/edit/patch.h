#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// Bytes in place of others.
struct Patch {
    [[nodiscard]] Bytes applied_to(ByteView input) const {
        const ByteView start = input.first(std::min(at, input.size()));
        const ByteView rest = input.subspan(std::min(at + removed, input.size()));
        Bytes result;
        result.reserve(start.size() + bytes.size() + rest.size());
        for (const ByteView part : {start, ByteView(bytes), rest})
            result.insert(result.end(), part.begin(), part.end());
        return result;
    }

    std::size_t at = 0;
    std::size_t removed = 0;
    Bytes bytes;
};

/// How a number is written in an input.
struct Encoding {
    /// Those that hold both numbers of a compare of `width` bytes, the widest first.
    static std::vector<Encoding> for_pair(std::uint64_t first, std::uint64_t second,
                                          std::size_t width) {
        const auto fits = [&](std::uint64_t value, std::size_t size) {
            if (size == width) return true;
            const std::uint64_t ones = ~std::uint64_t{0} >> (64 - (8 * width));
            return value >> (8 * size) == 0 || (value ^ ones) >> ((8 * size) - 1) == 0;
        };
        std::vector<Encoding> encodings;
        for (const std::size_t size : {8, 6, 4, 3, 2, 1}) {
            if (size > width || !fits(first, size) || !fits(second, size)) continue;
            encodings.push_back({size, false});
            if (size > 1) encodings.push_back({size, true});
        }
        return encodings;
    }

    [[nodiscard]] Bytes write(std::uint64_t value) const {
        Bytes bytes(size);
        store(value, bytes.data());
        return bytes;
    }
    void store(std::uint64_t value, std::uint8_t* to) const {
        for (std::size_t i = 0; i < size; ++i)
            to[is_big_endian ? size - 1 - i : i] = value >> (8 * i);
    }
    [[nodiscard]] std::uint64_t load(const std::uint8_t* from) const {
        std::uint64_t value = 0;
        for (std::size_t i = 0; i < size; ++i)
            value = value << 8 | from[is_big_endian ? i : size - 1 - i];
        return value;
    }

    bool operator==(const Encoding&) const = default;

    std::size_t size;
    bool is_big_endian;
};

}  // namespace branchfuzz
