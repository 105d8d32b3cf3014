#pragma once

#include "engine/edit/mutant.h"
#include "engine/fuzz/runner.h"

namespace branchfuzz {

/// Compares the coverage of an input's variants with its own. One that does not exit has none.
class PathProbe {
public:
    /// `original` is run when it is first needed.
    PathProbe(Runner& runner, ByteView original) : runner_(runner), original_(original) {}
    /// For all but `losses`.
    PathProbe(Runner& runner, Bitmap bitmap) : runner_(runner), bitmap_(std::move(bitmap)) {}

    std::vector<bool> same_buckets(std::span<const Mutant> variants);
    /// Which take each edge of the bitmap, in one of the buckets that it has there.
    std::vector<bool> has_buckets(std::span<const Mutant> variants);
    /// As Losses. Those with coverage that the worker has not seen are added to `novel`.
    std::vector<double> losses(std::span<const Mutant> variants, std::vector<Mutant>& novel);

private:
    void run_original();
    std::vector<bool> select(std::span<const Mutant> variants,
                             const std::function<bool(const BitmapReader&)>& is_wanted);

    Runner& runner_;
    ByteView original_;
    Bitmap bitmap_;
    /// The tracer's index of each edge that it takes, and how often.
    std::vector<std::pair<std::size_t, std::uint32_t>> counts_;
};

}  // namespace branchfuzz
