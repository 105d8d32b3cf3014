#pragma once

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::check {

/// The blocks for which the heap has no room. They have no shades, so only an access that leaves
/// their pages is noticed, as a crash. Zeroed memory holds an empty one.
class VastBlocks {
public:
    /// Its memory is zeroed. Returns 0 if Linux refuses it, as it would refuse the C library.
    Address allocate(Kernel& kernel, Thread& thread, std::uint64_t size);
    /// 0 unless one starts there.
    [[nodiscard]] std::uint64_t size_at(Address address) const;
    /// One must start there.
    void release(Kernel& kernel, Thread& thread, Address address);

private:
    std::array<std::uint64_t, 64> sizes_;
};

}  // namespace branchfuzz::runtime::check
