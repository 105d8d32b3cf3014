#include "engine/fuzz/trimmer.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

namespace branchfuzz {
namespace {

constexpr unsigned kParts = 8;
constexpr std::size_t kShortestTrimmed = 16;

}  // namespace

std::size_t Trimmer::propose() {
    if (accepted_.empty()) {
        cuts_ = cuts_.empty() ? first_cuts() : std::vector<Cut>{};
    } else {
        const Cut best =
            std::ranges::max(accepted_, {}, [](Cut cut) { return std::popcount(cut); });
        const Cut all =
            std::accumulate(accepted_.begin(), accepted_.end(), Cut{0}, std::bit_or<Cut>());
        // Pieces that can go one by one can mostly go together, but an input is never empty.
        combining_ = !combining_ && all != best && std::popcount(all) < static_cast<int>(kParts);
        if (combining_) {
            cuts_ = {all};
        } else {
            input_ = without(best);
            accepted_.clear();
            cuts_ = std::popcount(best) * 2 >= static_cast<int>(kParts) ? first_cuts()
                                                                        : std::vector<Cut>{};
        }
    }
    if (cuts_.empty()) levels_ = 0;
    return cuts_.size();
}

std::vector<Trimmer::Cut> Trimmer::first_cuts() const {
    std::vector<Cut> cuts;
    for (unsigned level = 1; level <= levels_ && input_.size() >= kShortestTrimmed; ++level) {
        const unsigned width = kParts >> level;
        for (unsigned first = 0; first < kParts; first += width)
            cuts.push_back(((1U << width) - 1) << first);
    }
    return cuts;
}

Bytes Trimmer::without(Cut cut) const {
    Bytes rest;
    rest.reserve(input_.size());
    const auto boundary = [&](unsigned part) {
        return input_.begin() + (std::ssize(input_) * part / kParts);
    };
    for (unsigned part = 0; part < kParts; ++part) {
        if ((cut >> part & 1) == 0) rest.insert(rest.end(), boundary(part), boundary(part + 1));
    }
    return rest;
}

}  // namespace branchfuzz
