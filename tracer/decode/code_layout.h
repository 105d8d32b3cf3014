#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tracer/model/location.h"

namespace branchfuzz {

constexpr bool is_kernel_address(std::uint64_t address) {
    return address >> 63 != 0;
}

/// Where the code lies in one address space.
class CodeLayout {
public:
    struct Range {
        /// The place of `address` in the range's module, covered or not.
        [[nodiscard]] Location place_of(std::uint64_t address) const {
            return first.is_outside() ? first : first.with_offset(first.offset + (address - start));
        }
        bool operator==(const Range&) const = default;

        std::uint64_t start;
        std::uint64_t size;
        /// Outside for code that belongs to no module, such as what a program generates.
        Location first;
        /// A module that is not covered is walked only to keep up with the trace.
        bool covered;
    };

    bool operator==(const CodeLayout&) const = default;

    void clear() { ranges_.clear(); }

    /// `first` is the location of the byte at `address`. The range replaces what it overlaps.
    void add(RuntimeAddress address, std::uint64_t size, Location first, bool covered = true);
    /// Whether adding this would change the meaning of an address that has one.
    [[nodiscard]] bool conflicts_with(const Range& range) const;

    /// Null if nothing is mapped there.
    [[nodiscard]] const Range* find(std::uint64_t address) const {
        const auto after = std::ranges::upper_bound(ranges_, address, {}, &Range::start);
        if (after == ranges_.begin()) return nullptr;
        const Range& range = *(after - 1);
        return address - range.start < range.size ? &range : nullptr;
    }

    /// Outside unless the address is in a covered module.
    [[nodiscard]] Location locate(RuntimeAddress address) const {
        const auto value = static_cast<std::uint64_t>(address);
        const Range* range = find(value);
        return range != nullptr && range->covered ? range->place_of(value) : Location{};
    }

    [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }

private:
    std::vector<Range> ranges_;
};

}  // namespace branchfuzz
