#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

namespace branchfuzz {

/// Random choices that depend on the seed alone, and not on the standard library's distributions.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}

    /// A number from 0 to `limit` - 1.
    std::size_t below(std::size_t limit) { return engine_() % limit; }
    bool one_in(std::size_t odds) { return below(odds) == 0; }

private:
    std::mt19937_64 engine_;
};

}  // namespace branchfuzz
