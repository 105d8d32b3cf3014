#include "tracer/sources/long_counts.h"

#include <algorithm>

namespace branchfuzz {

void LongCounts::sample(std::span<const std::uint32_t> counts) {
    totals_.resize(std::max(totals_.size(), counts.size()));
    for (std::size_t i = 0; i < counts.size(); ++i)
        totals_[i] += static_cast<std::int32_t>(counts[i] - static_cast<std::uint32_t>(totals_[i]));
}

EdgeCounts LongCounts::complete(const EdgeCounts& last) {
    if (totals_.empty()) return last;
    sample(last.counts);
    counts_.assign(last.counts.begin(), last.counts.end());
    excess_.clear();
    for (std::uint32_t i = 0; i < counts_.size(); ++i) {
        if (totals_[i] <= UINT32_MAX) continue;
        counts_[i] = UINT32_MAX;
        excess_.push_back({i, static_cast<std::uint64_t>(totals_[i] - UINT32_MAX)});
    }
    return {last.edges, counts_, excess_};
}

}  // namespace branchfuzz
