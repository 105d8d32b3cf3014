#pragma once

#include <algorithm>
#include <bit>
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
    /// A number from 1 to `most`. Each power of two is about as likely as the next.
    std::size_t small(std::size_t most) {
        return 1 + below(std::min(most, std::size_t{2} << below(std::bit_width(most))));
    }
    template <typename Range>
    const auto& pick(const Range& range) {
        return range[below(std::size(range))];
    }

private:
    std::mt19937_64 engine_;
};

}  // namespace branchfuzz
