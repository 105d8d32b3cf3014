#include "tracer/decode/code_layout.h"

namespace branchfuzz {

void CodeLayout::add(RuntimeAddress address, std::uint64_t size, Location first, bool covered) {
    const auto start = static_cast<std::uint64_t>(address);
    const std::uint64_t end = start + std::min(size, ~start);
    if (start == end) return;
    const auto ends_before = [&](const Range& range) { return range.start + range.size <= start; };
    const auto from = std::ranges::partition_point(ranges_, ends_before);
    const auto to = std::ranges::lower_bound(ranges_, end, {}, &Range::start);

    std::vector<Range> parts;
    if (from != to && from->start < start)
        parts.push_back({from->start, start - from->start, from->first, from->covered});
    parts.push_back({start, end - start, first, covered && !first.is_outside()});
    if (from != to && (to - 1)->start + (to - 1)->size > end) {
        const Range& last = *(to - 1);
        parts.push_back({end, last.start + last.size - end, last.place_of(end), last.covered});
    }
    ranges_.insert(ranges_.erase(from, to), parts.begin(), parts.end());
}

bool CodeLayout::conflicts_with(const Range& range) const {
    return std::ranges::any_of(ranges_, [&](const Range& old) {
        const std::uint64_t common = std::max(old.start, range.start);
        const bool overlaps = common - old.start < old.size && common - range.start < range.size;
        return overlaps && old.place_of(common) != range.place_of(common);
    });
}

}  // namespace branchfuzz
