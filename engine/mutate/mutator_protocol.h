/// Between the engine and branchfuzz-mutator, over a stream socket that is its descriptor 3.
///
/// The helper first sends a byte of CustomFunctions. To each request, which the parent's bytes and
/// the donor's follow, it answers with `count` mutants: a size in four bytes, and the content.
#pragma once

#include <cstdint>

namespace branchfuzz {

constexpr int kMutatorSocket = 3;

enum CustomFunctions : std::uint8_t { has_mutator = 1, has_crossover = 2 };

struct MutationRequest {
    std::uint32_t seed;
    std::uint32_t count;
    std::uint32_t largest;
    std::uint32_t parent_size;
    std::uint32_t donor_size;
};

}  // namespace branchfuzz
