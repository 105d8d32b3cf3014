#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tracer/abi/channel.h"
#include "tracer/runtime/machine/range.h"

namespace branchfuzz::runtime {

/// Reserved addresses, of which only the start can be accessed. That part grows on request.
class GrowingArea {
public:
    GrowingArea() = default;
    GrowingArea(Address start, std::size_t capacity, std::size_t step, int protection)
        : start_(start), capacity_(capacity), step_(step), protection_(protection) {}

    [[nodiscard]] std::uint8_t* data() const { return reinterpret_cast<std::uint8_t*>(start_); }
    [[nodiscard]] std::size_t capacity() const { return capacity_; }
    /// Makes the first `size` bytes accessible. Returns false if it cannot.
    bool grow_to(std::size_t size);

private:
    Address start_ = 0;
    std::size_t capacity_ = 0;
    std::size_t step_ = 0;
    int protection_ = 0;
    std::size_t size_ = 0;
};

/// Places the runtime's memory where a guest's stray access does not find it.
///
/// Translated code must be within 2 GiB of the program and its libraries to address their data in
/// one instruction, and the counters must be as near to the code. They lie in one reservation, with
/// over 1 GiB of inaccessible memory on each side, and only their used part is accessible:
///
///     guest's mappings | guard | counters, code | guard | program | guard | runtime's libraries
///
/// The kernel fills the address space downwards, so all that the guest maps later lies to the left.
/// Everything else is terabytes away. Without address randomisation, each process gets the same
/// addresses.
class CacheMemory {
public:
    /// Ends the process if the channel cannot be attached, or the memory is not granted.
    explicit CacheMemory(int channel_id);
    CacheMemory(const CacheMemory&) = delete;
    CacheMemory& operator=(const CacheMemory&) = delete;
    ~CacheMemory();

    [[nodiscard]] abi::Channel& channel() const { return *channel_; }
    [[nodiscard]] std::span<const Range> extents() const {
        return {extents_.data(), extent_count_};
    }
    [[nodiscard]] std::uint64_t reserved_size() const { return reserved_size_; }
    Address program_slot(std::uint64_t size);
    Range take_back_slot();

    /// A second view of the channel's counters.
    GrowingArea counters;
    GrowingArea hot;
    GrowingArea cold;
    std::span<std::uint8_t> records;
    std::span<std::uint8_t> origins;
    /// For the rest of the runtime.
    std::span<std::uint8_t> arena;

private:
    bool reserve_far(Address start);
    bool reserve_near();
    void plug_holes_above(Address end);
    void add_extent(Range range);

    abi::Channel* channel_ = nullptr;
    std::array<Range, 16> extents_{};
    std::size_t extent_count_ = 0;
    std::uint64_t reserved_size_ = 0;
    /// The extent that starts at the program's slot, or after the program that has that.
    Range* top_ = nullptr;
    Address slot_ = 0;
};

}  // namespace branchfuzz::runtime
