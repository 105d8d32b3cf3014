#pragma once

#include <cstdint>
#include <vector>

namespace branchfuzz {

/// A set of numbers, at about a byte for each.
class FeatureSet {
public:
    explicit FeatureSet(const std::vector<std::uint32_t>& features);

    /// In order.
    template <typename Visit>
    void for_each(Visit visit) const {
        std::uint32_t feature = 0;
        for (const std::uint8_t step : steps_) {
            feature += step;
            if (step != kSkip) visit(feature);
        }
    }

private:
    /// A step this long only leads on to the next.
    static constexpr std::uint8_t kSkip = 255;

    std::vector<std::uint8_t> steps_;
};

struct WeightedSet {
    std::uint64_t weight;
    FeatureSet features;
};

/// The positions, in order, of a light choice of `sets` that has all their features. It depends on
/// their order, and not on how features are numbered. No set of it can be left out.
std::vector<std::size_t> choose_cover(const std::vector<const WeightedSet*>& sets);

}  // namespace branchfuzz
