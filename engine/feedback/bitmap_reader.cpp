#include "engine/feedback/bitmap_reader.h"

namespace branchfuzz {

bool BitmapReader::has_news(const EdgeCounts& run) {
    seen_.resize(run.counts.size());
    return kernel_(run.counts, seen_);
}

void BitmapReader::remember(const EdgeCounts& run) {
    seen_.resize(run.counts.size());
    for (std::size_t i = 0; i < seen_.size(); ++i) {
        if (run.counts[i] != 0) seen_[i] |= bucket_of(run.counts[i]);
    }
}

Profile BitmapReader::profile_of(const EdgeCounts& run) {
    indices_.resize(run.counts.size(), kNotInterned);
    Profile profile;
    for (std::size_t i = 0; i < indices_.size(); ++i) {
        const std::uint32_t count = run.counts[i];
        if (count == 0) continue;
        if (indices_[i] == kNotInterned) indices_[i] = table_.intern(run.edges[i]);
        profile.hits.push_back({indices_[i], bucket_of(count)});
        profile.cost += count;
    }
    return profile;
}

}  // namespace branchfuzz
