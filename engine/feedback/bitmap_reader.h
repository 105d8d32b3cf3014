#pragma once

#include <vector>

#include "engine/feedback/profile.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Reads the bitmaps of one tracer, whose indices are its own.
///
/// It remembers in that order which buckets it has passed on, so that nearly every run is dismissed
/// by one vector pass with no hashing and no lock. Only the rest become a Profile.
class BitmapReader {
public:
    explicit BitmapReader(EdgeTable& table) : table_(table) {}

    /// Whether the run has a bucket that no remembered one had.
    [[nodiscard]] bool has_news(const EdgeCounts& run);
    void remember(const EdgeCounts& run);
    /// For when a remembered run has not reached the campaign's map after all.
    void forget_all() { seen_.clear(); }

    Profile profile_of(const EdgeCounts& run);

private:
    static constexpr EdgeIndex kNotInterned = ~EdgeIndex{0};

    EdgeTable& table_;
    NoveltyKernel::Function kernel_ = novelty_kernels().front().has_news;
    std::vector<Buckets> seen_;
    std::vector<EdgeIndex> indices_;
};

}  // namespace branchfuzz
