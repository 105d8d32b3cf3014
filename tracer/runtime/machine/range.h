#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime {

struct Range {
    /// The whole pages that a system call's address and length stand for.
    static Range of_pages(Address start, std::uint64_t size) {
        const Address end = abi::page_ceil(start + size);
        return {start, end < start ? ~Address{0} : end};
    }

    [[nodiscard]] std::uint64_t size() const { return end - start; }
    [[nodiscard]] bool contains(Address address) const { return address >= start && address < end; }
    [[nodiscard]] bool overlaps(Range other) const {
        return start < other.end && other.start < end;
    }
    bool operator==(const Range&) const = default;

    Address start = 0;
    Address end = 0;
};

/// A few ranges. When it is full the last one grows, so it may hold more than was added, never
/// less.
class RangeSet {
public:
    void add(Range range) {
        for (Range& held : std::span(ranges_.data(), size_)) {
            const bool touches = held.start <= range.end && range.start <= held.end;
            if (touches || &held == &ranges_.back()) {
                held = {std::min(held.start, range.start), std::max(held.end, range.end)};
                return;
            }
        }
        ranges_[size_++] = range;
    }

    [[nodiscard]] std::span<const Range> ranges() const { return {ranges_.data(), size_}; }
    [[nodiscard]] bool overlaps(Range range) const {
        return std::ranges::any_of(ranges(), [&](Range held) { return held.overlaps(range); });
    }

private:
    std::size_t size_ = 0;
    std::array<Range, 32> ranges_{};
};

}  // namespace branchfuzz::runtime
