/// The check that every run goes through: did any edge's count fall in a bucket not seen before?
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace branchfuzz {

/// A set of hit-count buckets, one bit each: 1, 2, 3, 4-7, 8-15, 16-31, 32-127, and 128 or more.
using Buckets = std::uint8_t;

constexpr Buckets bucket_of(std::uint32_t count) {
    if (count < 3) return static_cast<Buckets>(count);
    if (count == 3) return 4;
    if (count < 32) return static_cast<Buckets>(std::bit_floor(count) << 1);
    return count < 128 ? 64 : 128;
}

struct NoveltyKernel {
    /// Writes the bucket of each count to `buckets`, and returns whether `seen` lacks any of them.
    /// The spans have one length.
    using Function = bool (*)(std::span<const std::uint32_t> counts, std::span<const Buckets> seen,
                              std::span<Buckets> buckets);

    std::string_view name;
    Function classify;
};

/// The kernels that this CPU can run, the fastest first.
std::vector<NoveltyKernel> novelty_kernels();

}  // namespace branchfuzz
