#pragma once

#include <array>
#include <span>

#include "tracer/abi/bts_driver.h"

namespace branchfuzz::driver {

/// Turns addresses into sites. Nothing else that leaves the driver is made from an address.
class AddressFilter {
public:
    using Range = abi::bts::Range;

    static bool are_valid(std::span<const Range> ranges);

    /// The ranges must be valid.
    void cover(std::span<const Range> ranges);
    [[nodiscard]] abi::Site site_of(std::uint64_t address) const;

private:
    std::array<Range, Range::kMost> ranges_;
    std::size_t count_ = 0;
};

}  // namespace branchfuzz::driver
