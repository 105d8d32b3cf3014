#include "engine/feedback/coverage_map.h"

#include <algorithm>
#include <utility>

namespace branchfuzz {

Novelty CoverageMap::judge(const Profile& profile) const {
    const std::scoped_lock held(mutex_);
    Novelty novelty = Novelty::none;
    // Newer edges come later in a profile, and are the likelier to be new.
    for (auto hit = profile.hits.rbegin();
         hit != profile.hits.rend() && novelty != Novelty::new_edge; ++hit) {
        novelty = std::max(novelty, novelty_of(*hit));
    }
    return novelty;
}

std::vector<Novelty> CoverageMap::judge_each(const Profile& profile) const {
    const std::scoped_lock held(mutex_);
    std::vector<Novelty> novelties(profile.hits.size());
    std::ranges::transform(profile.hits, novelties.begin(),
                           [&](Hit hit) { return novelty_of(hit); });
    return novelties;
}

Novelty CoverageMap::add(const Profile& profile) {
    const std::scoped_lock held(mutex_);
    Novelty novelty = Novelty::none;
    for (const Hit hit : profile.hits) {
        const Novelty of_hit = novelty_of(hit);
        if (of_hit == Novelty::none) continue;
        novelty = std::max(novelty, of_hit);
        reach(hit.edge).seen |= hit.bucket;
    }
    return novelty;
}

void CoverageMap::mark_unstable(std::span<const EdgeIndex> edges) {
    const std::scoped_lock held(mutex_);
    for (const EdgeIndex edge : edges) {
        Cell& cell = reach(edge);
        cell.seen = 0xff;
        if (!std::exchange(cell.unstable, true)) ++totals_.unstable;
    }
}

CoverageMap::Totals CoverageMap::totals() const {
    const std::scoped_lock held(mutex_);
    return totals_;
}

Novelty CoverageMap::novelty_of(Hit hit) const {
    const Buckets seen = hit.edge < cells_.size() ? cells_[hit.edge].seen : 0;
    if ((hit.bucket & ~seen) == 0) return Novelty::none;
    return seen == 0 ? Novelty::new_edge : Novelty::new_count;
}

/// The edge's cell, which the caller is about to mark as seen.
CoverageMap::Cell& CoverageMap::reach(EdgeIndex edge) {
    if (edge >= cells_.size()) cells_.resize(edge + 1);
    if (cells_[edge].seen == 0) ++totals_.edges;
    return cells_[edge];
}

}  // namespace branchfuzz
