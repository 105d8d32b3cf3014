#include "engine/feedback/coverage_map.h"

#include <utility>

namespace branchfuzz {

Novelty CoverageMap::judge(const Profile& profile) const {
    const std::scoped_lock held(mutex_);
    return novelty_of(profile);
}

Novelty CoverageMap::add(const Profile& profile) {
    const std::scoped_lock held(mutex_);
    const Novelty novelty = novelty_of(profile);
    for (const Hit hit : profile.hits) reach(hit.edge).seen |= hit.bucket;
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

Novelty CoverageMap::novelty_of(const Profile& profile) const {
    Novelty novelty = Novelty::none;
    for (const Hit hit : profile.hits) {
        const Buckets seen = hit.edge < cells_.size() ? cells_[hit.edge].seen : 0;
        if (seen == 0) return Novelty::new_edge;
        if ((hit.bucket & ~seen) != 0) novelty = Novelty::new_count;
    }
    return novelty;
}

/// The edge's cell, which the caller is about to mark as seen.
CoverageMap::Cell& CoverageMap::reach(EdgeIndex edge) {
    if (edge >= cells_.size()) cells_.resize(edge + 1);
    if (cells_[edge].seen == 0) ++totals_.edges;
    return cells_[edge];
}

}  // namespace branchfuzz
