#include "tracer/sources/hardware/filter_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace branchfuzz {

void FilterPlan::require(std::uint64_t start, std::uint64_t size) {
    std::uint64_t end = start + size;
    auto next = required_.upper_bound(end);
    while (next != required_.begin() && std::prev(next)->second >= start) {
        start = std::min(start, std::prev(next)->first);
        end = std::max(end, std::prev(next)->second);
        next = required_.erase(std::prev(next));
    }
    required_.emplace(start, end);
}

FilterPlan::Ranges FilterPlan::fit(std::size_t count) const {
    if (required_.size() <= count) return required_;
    // The size of each gap, and the start of the range after it.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> gaps;
    for (auto range = std::next(required_.begin()); range != required_.end(); ++range)
        gaps.emplace_back(range->first - std::prev(range)->second, range->first);
    std::ranges::sort(gaps);
    Ranges filters = required_;
    for (std::size_t i = 0; filters.size() > count; ++i) {
        const auto joined = filters.find(gaps[i].second);
        std::prev(joined)->second = joined->second;
        filters.erase(joined);
    }
    return filters;
}

bool FilterPlan::is_held_by(const Ranges& filters) const {
    return std::ranges::all_of(required_, [&](const auto& range) {
        const auto after = filters.upper_bound(range.first);
        return after != filters.begin() && std::prev(after)->second >= range.second;
    });
}

std::string FilterPlan::text_of(const Ranges& filters) {
    std::string text;
    for (const auto& [start, end] : filters)
        text += fmt::format("{}filter {:#x}/{:#x}", text.empty() ? "" : ",", start, end - start);
    return text;
}

}  // namespace branchfuzz
