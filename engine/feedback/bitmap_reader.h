#pragma once

#include <vector>

#include "engine/feedback/profile.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// A run's buckets, in the order of its tracer's edges.
using Bitmap = std::vector<Buckets>;

/// Reads the runs of one tracer, whose indices are its own.
///
/// It remembers in that order which buckets it has passed on, so that nearly every run is dismissed
/// by one vector pass, with no hashing and no lock. Only the rest become a Profile.
class BitmapReader {
public:
    explicit BitmapReader(EdgeTable& table) : table_(table) {}

    /// The other methods are about the run that was read last.
    void read(const EdgeCounts& run);

    /// Whether it has a bucket that no remembered run had.
    [[nodiscard]] bool has_news() const { return has_news_; }
    void remember();
    /// For when a remembered run has not reached the campaign's map after all.
    void forget_all() { seen_.assign(seen_.size(), 0); }

    [[nodiscard]] const Bitmap& bitmap() const { return bitmap_; }
    [[nodiscard]] bool equals(const Bitmap& earlier) const;
    [[nodiscard]] std::vector<EdgeIndex> differences(const Bitmap& earlier) const;
    /// Without its cost.
    [[nodiscard]] Profile profile() const;

private:
    EdgeTable& table_;
    NoveltyKernel::Function classify_ = novelty_kernels().front().classify;
    std::vector<EdgeIndex> indices_;
    Bitmap seen_;
    Bitmap bitmap_;
    bool has_news_ = false;
};

/// What goes into Profile::cost.
std::uint64_t cost_of(const EdgeCounts& run);

}  // namespace branchfuzz
