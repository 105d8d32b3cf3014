#include "tracer/runtime/kernel/memory/range_list.h"

namespace branchfuzz::runtime {

void RangeList::add(Range range) {
    if (range.size() == 0) return;
    Range* const first =
        std::ranges::partition_point(ranges_, [&](Range held) { return held.end < range.start; });
    Range* last = first;
    for (; last != ranges_.end() && last->start <= range.end; ++last)
        range = {std::min(range.start, last->start), std::max(range.end, last->end)};
    if (first == last) {
        ranges_.insert(first, range);
    } else {
        *first = range;
        ranges_.erase(first + 1, last);
    }
}

void RangeList::remove(Range range) {
    const std::span<const Range> held = overlapping(range);
    if (held.empty()) return;
    const Range before{held.front().start, std::max(held.front().start, range.start)};
    const Range after{std::min(range.end, held.back().end), held.back().end};
    Range* const first = &ranges_[held.data() - ranges_.begin()];
    ranges_.erase(first, first + held.size());
    add(before);
    add(after);
}

std::span<const Range> RangeList::overlapping(Range range) const {
    if (range.size() == 0) return {};
    const Range* const first =
        std::ranges::partition_point(ranges_, [&](Range held) { return held.end <= range.start; });
    return {first, std::partition_point(first, ranges_.end(),
                                        [&](Range held) { return held.start < range.end; })};
}

Range RangeList::first_gap(Range range) const {
    for (const Range held : overlapping(range)) {
        if (held.start > range.start) return {range.start, held.start};
        range.start = std::min(held.end, range.end);
    }
    return range;
}

}  // namespace branchfuzz::runtime
