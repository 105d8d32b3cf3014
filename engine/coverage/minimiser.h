#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "engine/coverage/corpus_runner.h"
#include "engine/coverage/set_cover.h"

namespace branchfuzz {

/// Chooses few, small and fast inputs that have every feature of a corpus. The choice does not
/// depend on the order of the runs, nor on their times.
///
/// An input weighs its bytes, and one more for each 10,000 edges that it takes. Only the lightest
/// few inputs for each feature are remembered, so memory grows with the program and not with the
/// corpus.
class Minimiser {
public:
    enum class Features : std::uint8_t {
        edges,
        /// Each edge with each bucket of its counts.
        buckets,
    };

    explicit Minimiser(Features features) : features_(features) {}

    void add(const Run& run);

    /// In order.
    [[nodiscard]] std::vector<std::uint32_t> choose() const;
    [[nodiscard]] std::size_t edges() const;

private:
    /// A weight and an input.
    using Rank = std::pair<std::uint64_t, std::uint32_t>;

    struct Candidate {
        [[nodiscard]] Rank rank() const { return {set.weight, input}; }

        WeightedSet set;
        std::uint32_t input;
    };

    /// The lightest first. Empty places are at the end.
    using Lightest = std::array<std::shared_ptr<const Candidate>, 3>;

    Features features_;
    /// For each feature.
    std::vector<Lightest> lightest_;
    /// For each feature, the rank that an input must be below to get a place.
    std::vector<Rank> bars_;
};

}  // namespace branchfuzz
