#include "tracer/sources/hardware/told_code.h"

#include <ranges>

namespace branchfuzz {

const CodeLayout& ToldCode::layout_after(std::uint32_t change) {
    constexpr std::size_t kMostKnown = 64;
    if (const auto found = known_.find(change); found != known_.end()) return found->second;

    // The target can write to the channel, so the chain is made to end.
    std::vector<abi::CodeChange> chain;
    std::uint32_t number = change < channel_.code_changes.size() ? change : 0;
    for (; number != 0 && !known_.contains(number);
         number = std::min(chain.back().before, number - 1))
        chain.push_back(channel_.code_changes[number]);

    CodeLayout layout = number != 0 ? known_.at(number) : CodeLayout{};
    for (const abi::CodeChange& added : std::views::reverse(chain)) {
        if (added.end <= added.start) continue;
        const Location first = modules_.locate(added.place);
        const bool is_covered =
            !first.is_outside() && channel_.modules.records[added.place.module].covered;
        layout.add(RuntimeAddress{added.start}, added.end - added.start, first, is_covered);
        if (is_covered) filters_.require(added.start, added.end - added.start);
    }
    if (known_.size() == kMostKnown) known_.clear();
    return known_[change] = std::move(layout);
}

}  // namespace branchfuzz
