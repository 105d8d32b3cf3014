#include "driver/core/address_filter.h"

#include <algorithm>

namespace branchfuzz::driver {

bool AddressFilter::are_valid(std::span<const Range> ranges) {
    std::uint64_t end = 0;
    for (const Range& range : ranges) {
        if (range.start < end || range.start > Range::kEndOfUserSpace || range.size == 0)
            return false;
        if (range.module == 0 || range.module > abi::kMostModules) return false;
        end = range.start + range.size;
    }
    return ranges.size() <= Range::kMost && end <= Range::kEndOfUserSpace;
}

void AddressFilter::cover(std::span<const Range> ranges) {
    std::ranges::copy(ranges, ranges_.begin());
    count_ = ranges.size();
}

abi::Site AddressFilter::site_of(std::uint64_t address) const {
    if (address >= abi::kKernel) return abi::kKernel;
    const std::span<const Range> ranges(ranges_.data(), count_);
    const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
    if (after == ranges.begin()) return abi::kOutside;
    const Range& range = *(after - 1);
    const std::uint64_t offset = address - range.start;
    return offset < range.size ? abi::make_site(range.module, static_cast<std::uint32_t>(offset))
                               : abi::kOutside;
}

}  // namespace branchfuzz::driver
