#pragma once

#include "engine/mutate/byte_mutator.h"

namespace branchfuzz::testing {

/// The same arguments give the same one.
inline Bytes mutant_of(ByteView parent, std::size_t largest, std::uint64_t seed) {
    Tokens tokens;
    std::vector<Mutant> mutants(1);
    ByteMutator(tokens, largest, seed).mutate({parent, Layout{}}, {}, mutants);
    return std::move(mutants.front().data);
}

}  // namespace branchfuzz::testing
