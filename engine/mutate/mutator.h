#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/mutate/libfuzzer.h"
#include "engine/mutate/random.h"

namespace branchfuzz {

/// Makes mutants: a short stack of libFuzzer's mutations, dictionary tokens and splices.
/// Thread-safe. With one caller, the seed decides every mutant.
class Mutator {
public:
    Mutator(std::uint64_t seed, std::vector<Bytes> tokens, std::size_t largest);

    /// Replaces each of `mutants` with a mutant of `parent`, of 1 to `largest` bytes. Splices take
    /// their bytes from `donors`.
    void mutate(ByteView parent, std::span<const ByteView> donors, std::span<Bytes> mutants);

private:
    void mutate_once(Bytes& data, std::span<const ByteView> donors);
    void splice(Bytes& data, ByteView donor);
    void place(Bytes& data, ByteView piece);

    LibFuzzer& libfuzzer_;
    /// Used only within LibFuzzer::run, where callers take turns.
    Random random_;
    std::vector<Bytes> tokens_;
    std::size_t largest_;
};

}  // namespace branchfuzz
