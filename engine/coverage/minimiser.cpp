#include "engine/coverage/minimiser.h"

#include <algorithm>
#include <bit>
#include <map>

#include "engine/feedback/novelty.h"

namespace branchfuzz {

void Minimiser::add(const Run& run) {
    constexpr std::uint64_t kEdgesForAByte = 10'000;
    const std::uint32_t for_each_edge = features_ == Features::buckets ? 8 : 1;
    // Every run has feature 0, so that some input is chosen even if none takes an edge.
    const std::size_t feature_count = 1 + (run.edges.size() * for_each_edge);
    lightest_.resize(feature_count);
    bars_.resize(feature_count, {UINT64_MAX, 0});
    is_taken_.resize(run.edges.size());

    std::vector<std::uint32_t> features{0};
    features.reserve(run.hits.size() + 1);
    std::uint64_t cost = 0;
    for (const EdgeHit& hit : run.hits) {
        const int bucket =
            std::countr_zero(bucket_of(std::min<std::uint64_t>(hit.count, UINT32_MAX)));
        features.push_back(1 + (hit.edge * for_each_edge) +
                           (features_ == Features::buckets ? bucket : 0));
        cost += hit.count;
        edges_ += is_taken_[hit.edge] ? 0 : 1;
        is_taken_[hit.edge] = true;
    }

    const Rank rank{run.file.size + 1 + (cost / kEdgesForAByte), run.input};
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
