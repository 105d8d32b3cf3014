#include "engine/coverage/set_cover.h"

#include <algorithm>
#include <bit>
#include <map>
#include <queue>
#include <utility>

namespace branchfuzz {
namespace {

class Cover {
public:
    explicit Cover(const std::vector<const WeightedSet*>& sets)
        : sets_(sets), is_chosen_(sets.size()) {
        for (const WeightedSet* set : sets) {
            set->features.for_each([&](std::uint32_t feature) {
                if (feature >= offers_.size()) offers_.resize(feature + 1);
                ++offers_[feature];
            });
        }
        holders_.resize(offers_.size());
    }

    /// Takes the sets that have a feature to themselves.
    void take_needed() {
        for (std::size_t set = 0; set < sets_.size(); ++set) {
            if (count_in(set, [&](std::uint32_t feature) { return offers_[feature] == 1; }) != 0)
                take(set);
        }
    }

    /// Takes the set that adds most for its weight, until none adds anything. What a set adds only
    /// falls, so it is worked out again only when that set is at the top.
    void take_greedily() {
        const auto worth = [&](std::size_t set) {
            const std::size_t added =
                count_in(set, [&](std::uint32_t feature) { return holders_[feature].count == 0; });
            return std::pair(static_cast<double>(added) / static_cast<double>(sets_[set]->weight),
                             sets_.size() - set);
        };
        std::priority_queue<std::pair<double, std::size_t>> queue;
        for (std::size_t set = 0; set < sets_.size(); ++set) queue.push(worth(set));
        while (!queue.empty()) {
            const std::size_t set = sets_.size() - queue.top().second;
            queue.pop();
            const auto now = worth(set);
            if (now.first == 0) continue;
            if (queue.empty() || now >= queue.top()) {
                take(set);
            } else {
                queue.push(now);
            }
        }
    }

    /// Drops those of `sets` that the others have made needless, the heaviest first. Returns them.
    std::vector<std::size_t> drop_needless(std::vector<std::size_t> sets) {
        std::ranges::sort(sets, std::greater(),
                          [&](std::size_t set) { return std::pair(sets_[set]->weight, set); });
        std::vector<std::size_t> dropped;
        for (const std::size_t set : sets) {
            if (alone_[set] != 0) continue;
            drop(set);
            dropped.push_back(set);
        }
        return dropped;
    }

    /// Takes `set` if it makes heavier ones needless. Returns whether it did.
    bool try_exchange(std::size_t set) {
        if (is_chosen_[set]) return false;
        std::map<std::size_t, std::size_t> relieved;
        sets_[set]->features.for_each([&](std::uint32_t feature) {
            if (holders_[feature].count == 1) ++relieved[holders_[feature].all];
        });
        std::vector<std::size_t> needless;
        for (const auto& [other, features] : relieved) {
            if (features == alone_[other]) needless.push_back(other);
        }
        if (weight_of(needless) <= sets_[set]->weight) return false;

        take(set);
        const std::vector<std::size_t> dropped = drop_needless(needless);
        if (weight_of(dropped) > sets_[set]->weight) return true;
        for (const std::size_t other : dropped) take(other);
        drop(set);
        return false;
    }

    [[nodiscard]] std::vector<std::size_t> chosen() const {
        std::vector<std::size_t> sets;
        for (std::size_t set = 0; set < sets_.size(); ++set) {
            if (is_chosen_[set]) sets.push_back(set);
        }
        return sets;
    }

private:
    /// The chosen sets that have a feature.
    struct Holders {
        std::uint32_t count = 0;
        /// Their positions, combined by XOR: the one itself if there is one.
        std::uint32_t all = 0;
    };

    template <typename Test>
    [[nodiscard]] std::size_t count_in(std::size_t set, Test test) const {
        std::size_t count = 0;
        sets_[set]->features.for_each(
            [&](std::uint32_t feature) { count += test(feature) ? 1 : 0; });
        return count;
    }

    [[nodiscard]] std::uint64_t weight_of(const std::vector<std::size_t>& sets) const {
        std::uint64_t weight = 0;
        for (const std::size_t set : sets) weight += sets_[set]->weight;
        return weight;
    }

    void take(std::size_t set) { change(set, true); }
    void drop(std::size_t set) { change(set, false); }

    void change(std::size_t set, bool is_chosen) {
        is_chosen_[set] = is_chosen;
        sets_[set]->features.for_each([&](std::uint32_t feature) {
            Holders& holders = holders_[feature];
            if (holders.count == 1) --alone_[holders.all];
            holders.count += is_chosen ? 1 : -1;
            holders.all ^= set;
            if (holders.count == 1) ++alone_[holders.all];
        });
    }

    const std::vector<const WeightedSet*>& sets_;
    std::vector<bool> is_chosen_;
    /// For each set, the features that it alone has among the chosen.
    std::vector<std::size_t> alone_ = std::vector<std::size_t>(sets_.size());
    /// For each feature, how many sets have it.
    std::vector<std::uint32_t> offers_;
    std::vector<Holders> holders_;
};

}  // namespace

FeatureSet::FeatureSet(const std::vector<std::uint32_t>& features) {
    // The numbers are dense, so a bitmap sorts them several times as fast as comparing does.
    std::vector<std::uint64_t> bits(features.empty() ? 0 : (std::ranges::max(features) / 64) + 1);
    for (const std::uint32_t feature : features)
        bits[feature / 64] |= std::uint64_t{1} << (feature % 64);
    steps_.reserve(features.size());
    std::size_t last = 0;
    for (std::size_t word = 0; word < bits.size(); ++word) {
        for (std::uint64_t left = bits[word]; left != 0; left &= left - 1) {
            const std::size_t feature = (word * 64) + std::countr_zero(left);
            std::size_t step = feature - std::exchange(last, feature);
            for (; step >= kSkip; step -= kSkip) steps_.push_back(kSkip);
            steps_.push_back(static_cast<std::uint8_t>(step));
        }
    }
    steps_.shrink_to_fit();
}

std::vector<std::size_t> choose_cover(const std::vector<const WeightedSet*>& sets) {
    constexpr int kMostRounds = 4;
    Cover cover(sets);
    cover.take_needed();
    cover.take_greedily();
    cover.drop_needless(cover.chosen());
    bool improved = true;
    for (int round = 0; improved && round < kMostRounds; ++round) {
        improved = false;
        for (std::size_t set = 0; set < sets.size(); ++set)
            improved = cover.try_exchange(set) || improved;
    }
    cover.drop_needless(cover.chosen());
    return cover.chosen();
}

}  // namespace branchfuzz
