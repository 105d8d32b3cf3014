/// How memory is kept from growing with many copies of one input.
#pragma once

#include <algorithm>
#include <cstddef>

namespace branchfuzz {

/// An input above this is *large*. It is kept on the disk, its variants are made one at a time, and
/// each of those differs from it in one window.
constexpr std::size_t kLargestSmallInput = 1 << 20;
constexpr std::size_t kWindowSize = 64 << 10;

constexpr std::size_t kMostBatchBytes = 4 << 20;

/// How many variants of an input of this size may be held at once.
constexpr std::size_t most_variants(std::size_t size) {
    return size > kLargestSmallInput ? 1 : kMostBatchBytes / std::max<std::size_t>(size, 1);
}

}  // namespace branchfuzz
