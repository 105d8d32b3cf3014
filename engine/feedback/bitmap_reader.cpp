#include "engine/feedback/bitmap_reader.h"

#include <algorithm>
#include <functional>

namespace branchfuzz {
namespace {

// Every run is summed. GCC makes vector code only of a loop with a known length, and Clang does not
// emit the templates that a cloned function uses.
[[gnu::target_clones("avx2", "default")]] std::uint64_t sum_of(const std::uint32_t* counts,
                                                               std::size_t size) {
    constexpr std::size_t kBlock = 256;
    std::uint64_t sum = 0;
    for (; size >= kBlock; size -= kBlock, counts += kBlock) {
        for (std::size_t i = 0; i < kBlock; ++i) sum += counts[i];
    }
    for (std::size_t i = 0; i < size; ++i) sum += counts[i];
    return sum;
}

}  // namespace

void BitmapReader::read(const EdgeCounts& run) {
    if (run.edges.size() > indices_.size()) {
        table_.intern(run.edges.subspan(indices_.size()), indices_);
        seen_.resize(indices_.size());
    }
    bitmap_.resize(run.counts.size());
    has_news_ = classify_(run.counts, std::span(seen_).first(bitmap_.size()), bitmap_);
}

void BitmapReader::remember() {
    std::ranges::transform(seen_, bitmap_, seen_.begin(), std::bit_or<Buckets>());
}

// An earlier bitmap is shorter if the tracer has met new edges since.
bool BitmapReader::equals(const Bitmap& earlier) const {
    return earlier.size() <= bitmap_.size() &&
           std::equal(earlier.begin(), earlier.end(), bitmap_.begin()) &&
           std::all_of(bitmap_.begin() + std::ssize(earlier), bitmap_.end(), std::logical_not<>());
}

std::vector<EdgeIndex> BitmapReader::differences(const Bitmap& earlier) const {
    std::vector<EdgeIndex> edges;
    for (std::size_t i = 0; i < bitmap_.size(); ++i) {
        if (bitmap_[i] != (i < earlier.size() ? earlier[i] : 0)) edges.push_back(indices_[i]);
    }
    return edges;
}

// About half of the cells are hit, so a branch on each could not be predicted.
Profile BitmapReader::profile() const {
    Profile profile;
    profile.hits.resize(bitmap_.size() - std::ranges::count(bitmap_, 0) + 1);
    Hit* next = profile.hits.data();
    const EdgeIndex* index = indices_.data();
    for (const Buckets bucket : bitmap_) {
        *next = {*index++, bucket};
        next += bucket != 0 ? 1 : 0;
    }
    profile.hits.pop_back();
    return profile;
}

std::uint64_t cost_of(const EdgeCounts& run) {
    return sum_of(run.counts.data(), run.counts.size());
}

}  // namespace branchfuzz
