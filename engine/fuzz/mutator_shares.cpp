#include "engine/fuzz/mutator_shares.h"

#include <cmath>

namespace branchfuzz {

void MutatorShares::set_names(const std::vector<std::string>& names) {
    const std::scoped_lock held(mutex_);
    for (std::size_t i = accounts_.size(); i < names.size(); ++i) accounts_.push_back({{names[i]}});
}

std::size_t MutatorShares::choose(std::span<const std::size_t> candidates, Random& random) const {
    // One that finds nothing now may later.
    constexpr double kLeastShare = 0.04;
    const std::scoped_lock held(mutex_);
    double worth = 1;
    double effort = 0;
    for (const std::size_t each : candidates) {
        if (accounts_[each].batches == 0) return each;
        worth += accounts_[each].worth;
        effort += accounts_[each].effort;
    }
    // Each starts with one find at the usual price, so that little evidence counts little.
    const auto merit_of = [&](std::size_t each) {
        return std::pow((accounts_[each].worth + 1) / (accounts_[each].effort + (effort / worth)),
                        2);
    };
    double merit = 0;
    for (const std::size_t each : candidates) merit += merit_of(each);
    const auto weight_of = [&](std::size_t each) {
        return (kLeastShare + (merit_of(each) / merit)) * accounts_[each].batches /
               accounts_[each].effort;
    };
    double weight = 0;
    for (const std::size_t each : candidates) weight += weight_of(each);
    weight *= static_cast<double>(random.below(UINT32_MAX)) / UINT32_MAX;
    for (const std::size_t each : candidates) {
        weight -= weight_of(each);
        if (weight < 0) return each;
    }
    return candidates.back();
}

void MutatorShares::credit(std::size_t mutator, const Yield& yield) {
    constexpr double kMemory = 200;
    const double worth =
        static_cast<double>(yield.new_edges) + (static_cast<double>(yield.new_counts) / 8);
    const std::scoped_lock held(mutex_);
    const double fading = std::exp(-worth / kMemory);
    for (Account& each : accounts_) {
        for (double* figure : {&each.worth, &each.effort, &each.batches}) *figure *= fading;
    }
    Account& account = accounts_[mutator];
    account.worth += worth;
    account.effort += static_cast<double>(kRunEffort + yield.effort);
    ++account.batches;
    account.stats.runs += yield.runs;
    account.stats.finds += yield.new_edges + yield.new_counts;
}

std::vector<MutatorStats> MutatorShares::report() const {
    const std::scoped_lock held(mutex_);
    double effort = 0;
    for (const Account& each : accounts_) effort += each.effort;
    std::vector<MutatorStats> used;
    for (const Account& each : accounts_) {
        if (each.stats.runs != 0)
            used.emplace_back(each.stats).share = std::lround(100 * each.effort / effort);
    }
    return used;
}

}  // namespace branchfuzz
