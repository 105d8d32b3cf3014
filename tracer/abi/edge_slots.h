#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/abi/modules.h"
#include "tracer/abi/syscall.h"

namespace branchfuzz::abi {

struct EdgeSlot {
    Place from;
    Place to;
    std::uint32_t next_in_bucket;
};

/// The counters that translated code increments, and the edge that each one counts.
///
/// Every process of a target shares the table and may be killed at any instruction, so it takes no
/// lock: a slot is filled in first and linked into its bucket last. Slot 0 counts nothing.
struct EdgeSlots {
    static constexpr std::uint32_t kCapacity = 1U << 22;
    static constexpr std::uint32_t kBuckets = 1U << 20;

    [[nodiscard]] std::uint32_t size() const { return std::min(claimed.load(), kCapacity - 1) + 1; }

    std::atomic<std::uint32_t> claimed;
    std::array<std::atomic<std::uint32_t>, kBuckets> buckets;
    std::array<EdgeSlot, kCapacity> slots;
    alignas(kPageSize) std::array<std::uint32_t, kCapacity> counters;
};

}  // namespace branchfuzz::abi
