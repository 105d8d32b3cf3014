#pragma once

#include "tracer/runtime/kernel/table.h"
#include "tracer/runtime/machine/range.h"

namespace branchfuzz::runtime {

inline Range intersection(Range a, Range b) {
    const Address start = std::max(a.start, b.start);
    return {start, std::max(start, std::min(a.end, b.end))};
}

/// An exact set of addresses, as sorted ranges that do not touch. It has room for more ranges than
/// Linux gives a process mappings by default.
class RangeList {
public:
    void add(Range range);
    void remove(Range range);
    void clear() { ranges_.clear(); }

    /// No more than a few can be added.
    [[nodiscard]] bool is_nearly_full() const { return ranges_.size() > kCapacity / 2; }
    [[nodiscard]] std::span<const Range> ranges() const { return {ranges_.begin(), ranges_.end()}; }
    [[nodiscard]] std::span<const Range> overlapping(Range range) const;
    [[nodiscard]] bool overlaps(Range range) const { return !overlapping(range).empty(); }

    /// The first part of `range` that is not in the set; empty if there is none.
    [[nodiscard]] Range first_gap(Range range) const;
    /// Calls `visit(part)` for each part of `range` that is not in the set. It must not change
    /// that.
    template <typename Visit>
    void for_each_gap(Range range, Visit visit) const {
        for (const Range held : overlapping(range)) {
            if (held.start > range.start) visit(Range{range.start, held.start});
            range.start = held.end;
        }
        if (range.start < range.end) visit(range);
    }

private:
    static constexpr std::size_t kCapacity = 1U << 17;
    Table<Range, kCapacity> ranges_;
};

}  // namespace branchfuzz::runtime
