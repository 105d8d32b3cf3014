#include "engine/fuzz/focus.h"

#include <cmath>

namespace branchfuzz {

void Focus::start(const ModuleSet& modules, const Symbolizer& symbolizer) {
    if (places_.empty()) return;
    FlowDistances distances(modules, symbolizer, edges_.modules(), places_);
    const std::scoped_lock held(mutex_);
    catch_up(distances_.emplace(std::move(distances)));
}

void Focus::catch_up(FlowDistances& distances) {
    constexpr std::size_t kMostNear = 64;
    const std::size_t size = scheduler_.size();
    if (std::exchange(corpus_size_, size) == size) return;
    const std::vector<std::uint32_t> holders = scheduler_.holders();
    while (known_.size() < holders.size()) {
        const Edge edge = edges_.at(known_.size());
        const Known& known =
            known_.emplace_back(Known{distances.block_at(edge.from), distances.block_at(edge.to)});
        distances.add_way(known.from, known.to);
    }
    near_.assign(places_.size(), {});
    for (std::size_t place = 0; place < places_.size(); ++place) {
        std::vector<Near>& near = near_[place];
        for (EdgeIndex edge = 0; edge < holders.size(); ++edge) {
            const std::uint16_t distance = std::min(distances.distance(place, known_[edge].from),
                                                    distances.distance(place, known_[edge].to));
            if (holders[edge] != 0 && distance != FlowDistances::kNoWay)
                near.push_back({edge, distance, holders[edge]});
        }
        const std::size_t kept = std::min(near.size(), kMostNear);
        std::ranges::partial_sort(
            near, near.begin() + static_cast<long>(kept), {},
            [](const Near& each) { return std::tuple(each.distance, each.holders, each.edge); });
        near.resize(kept);
    }
}

std::optional<EdgeIndex> Focus::choose() {
    const std::scoped_lock held(mutex_);
    if (!distances_) return std::nullopt;
    catch_up(*distances_);
    const std::vector<Near>& near = random_.pick(near_);
    if (near.empty() || random_.one_in(4)) return std::nullopt;
    // Each pick lowers a priority, so that an edge which no input can turn does not take them all.
    const Near& best = *std::ranges::max_element(near, {}, [&](const Near& each) {
        return std::pow(0.5, each.distance - near.front().distance) / std::sqrt(each.holders) /
               (1 + known_[each.edge].picks);
    });
    ++known_[best.edge].picks;
    return best.edge;
}

bool Focus::is_under_way() const {
    const std::scoped_lock held(mutex_);
    return std::ranges::any_of(near_, is_ahead);
}

void Focus::keep_nearest(Compares& compares) {
    constexpr std::size_t kMostSites = 32;
    std::set<std::uint32_t> sites;
    for (const Compares::Numbers& each : compares.numbers) sites.insert(each.site);
    for (const Compares::Strings& each : compares.strings) sites.insert(each.site);
    sites.erase(sites.lower_bound(compares.sites.size()), sites.end());
    std::set<std::uint32_t> kept;
    const std::scoped_lock held(mutex_);
    for (std::size_t place = 0; distances_ && place < near_.size(); ++place) {
        if (!is_ahead(near_[place])) continue;
        std::vector<std::pair<std::uint16_t, std::uint32_t>> ranked;
        for (const std::uint32_t site : sites) {
            const std::uint16_t distance =
                distances_->distance(place, distances_->block_at(compares.sites[site].from));
            if (distance != FlowDistances::kNoWay) ranked.emplace_back(distance, site);
        }
        std::ranges::sort(ranked);
        ranked.resize(std::min(ranked.size(), kMostSites));
        for (const auto& [distance, site] : ranked) kept.insert(site);
    }
    if (kept.empty()) return;
    const auto is_far = [&](const auto& compare) { return !kept.contains(compare.site); };
    std::erase_if(compares.numbers, is_far);
    std::erase_if(compares.strings, is_far);
}

void Focus::finish() {
    const std::scoped_lock held(mutex_);
    if (distances_) catch_up(*distances_);
}

std::vector<FocusStats> Focus::report() {
    const std::scoped_lock held(mutex_);
    std::vector<FocusStats> all;
    all.reserve(near_.size());
    for (std::size_t place = 0; place < near_.size(); ++place)
        all.push_back({places_[place].text,
                       near_[place].empty()
                           ? std::nullopt
                           : std::optional<std::uint64_t>(near_[place].front().distance)});
    return all;
}

}  // namespace branchfuzz
