#include "engine/coverage/minimiser.h"

#include <algorithm>
#include <bit>
#include <map>

#include "engine/feedback/novelty.h"

namespace branchfuzz {
namespace {

constexpr std::uint32_t kBuckets = 8;

std::uint32_t bucket_feature_of(EdgeHit hit) {
    return 1 + (hit.edge * kBuckets) +
           std::countr_zero(bucket_of(std::min<std::uint64_t>(hit.count, UINT32_MAX)));
}

}  // namespace

void Minimiser::add(const Run& run) {
    constexpr std::uint64_t kEdgesForAByte = 10'000;
    // Every run has feature 0, so that some input is chosen even if none takes an edge.
    const bool has_buckets = features_ == Features::buckets;
    const auto feature_of = [has_buckets](EdgeHit hit) {
        return has_buckets ? bucket_feature_of(hit) : 1 + hit.edge;
    };
    const std::size_t feature_count = 1 + (run.edges.size() * (has_buckets ? kBuckets : 1));
    lightest_.resize(feature_count);
    bars_.resize(feature_count, {UINT64_MAX, 0});

    // Most runs get no place, and this one pass shows that.
    std::uint64_t cost = 0;
    std::uint64_t highest_bar = bars_[0].first;
    for (const EdgeHit hit : run.hits) {
        cost += hit.count;
        highest_bar = std::max(highest_bar, bars_[feature_of(hit)].first);
    }
    const Rank rank{run.file.size + 1 + (cost / kEdgesForAByte), run.input};
    if (rank.first > highest_bar) return;

    std::vector<std::uint32_t> features(run.hits.size() + 1);
    std::ranges::transform(run.hits, features.begin() + 1, feature_of);
    std::shared_ptr<const Candidate> candidate;
    for (const std::uint32_t feature : features) {
        if (rank >= bars_[feature]) continue;
        if (!candidate)
            candidate = std::make_shared<Candidate>(WeightedSet{rank.first, FeatureSet(features)},
                                                    run.input);
        Lightest& places = lightest_[feature];
        const auto place = std::ranges::find_if(
            places, [&](const auto& other) { return !other || rank < other->rank(); });
        std::shift_right(place, places.end(), 1);
        *place = candidate;
        if (places.back()) bars_[feature] = places.back()->rank();
    }
}

std::size_t Minimiser::edges() const {
    const std::size_t step = features_ == Features::buckets ? kBuckets : 1;
    std::size_t count = 0;
    for (std::size_t first = 1; first < lightest_.size(); first += step) {
        if (std::ranges::any_of(std::span(lightest_).subspan(first, step),
                                [](const Lightest& places) { return places[0] != nullptr; }))
            ++count;
    }
    return count;
}

std::vector<std::uint32_t> Minimiser::choose() const {
    std::map<std::uint32_t, const WeightedSet*> candidates;
    for (const Lightest& places : lightest_) {
        for (const auto& candidate : places) {
            if (candidate) candidates.try_emplace(candidate->input, &candidate->set);
        }
    }
    std::vector<std::uint32_t> inputs;
    std::vector<const WeightedSet*> sets;
    for (const auto& [input, set] : candidates) {
        inputs.push_back(input);
        sets.push_back(set);
    }
    std::vector<std::uint32_t> chosen;
    for (const std::size_t position : choose_cover(sets)) chosen.push_back(inputs[position]);
    return chosen;
}

}  // namespace branchfuzz
