#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>

#include "tracer/base/bytes.h"

namespace branchfuzz {

inline std::uint64_t hash_bytes(ByteView bytes) {
    return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace branchfuzz
