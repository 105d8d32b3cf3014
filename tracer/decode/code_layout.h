#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tracer/model/location.h"

namespace branchfuzz {

/// Where the covered code lies in one address space.
class CodeLayout {
public:
    struct Range {
        bool operator==(const Range&) const = default;

        std::uint64_t start;
        std::uint64_t size;
        Location first;
    };

    bool operator==(const CodeLayout&) const = default;

    void clear() { ranges_.clear(); }

    /// `first` is the location of the byte at `start`.
    void add(RuntimeAddress start, std::uint64_t size, Location first) {
        const Range range{static_cast<std::uint64_t>(start), size, first};
        ranges_.insert(std::ranges::upper_bound(ranges_, range.start, {}, &Range::start), range);
    }

    [[nodiscard]] Location locate(RuntimeAddress address) const {
        const auto value = static_cast<std::uint64_t>(address);
        const auto after = std::ranges::upper_bound(ranges_, value, {}, &Range::start);
        if (after == ranges_.begin()) return {};
        const Range& range = *(after - 1);
        const std::uint64_t distance = value - range.start;
        return distance < range.size ? range.first.with_offset(range.first.offset + distance)
                                     : Location{};
    }

    [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }

private:
    std::vector<Range> ranges_;
};

}  // namespace branchfuzz
