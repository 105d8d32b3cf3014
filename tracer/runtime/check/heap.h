#pragma once

#include "tracer/runtime/check/shades.h"
#include "tracer/runtime/check/vast_blocks.h"

namespace branchfuzz::runtime::check {

/// What is known of the block that a slot of the heap holds, or last held.
struct HeapBlock {
    [[nodiscard]] Range range() const { return {kHeapWindow + start, kHeapWindow + start + size}; }

    /// From the start of the window. A red zone lies between the two.
    std::uint32_t slot;
    std::uint32_t start;
    std::uint32_t size;
    /// Counts allocations, from 1.
    std::uint32_t number;
    /// The next slot in the quarantine, or among the free ones.
    std::uint32_t next;
    std::uint8_t size_class;
    abi::MemoryError::Family family;
    bool is_freed;
};

/// The memory checker's allocator. Each block has a red zone on both sides, and a freed one waits
/// in a quarantine before its slot is used again.
///
/// All of its state is in the guest's memory, away from the blocks. So snapshots and forks need
/// know nothing of it, and an overflow cannot reach it.
class Heap {
public:
    /// What else the checker must have put back with a snapshot.
    struct Budgets {
        /// By the hash of an instruction: how often values that it has loaded have been followed.
        std::array<std::uint8_t, 2048> follows;
        std::uint64_t steps;
    };

    explicit Heap(bool tracks_values) : tracks_values_(tracks_values) {}

    /// Before a program starts. False if its addresses are taken.
    static bool map();

    /// Maps so much ahead that few runs have to.
    static void make_room(Kernel& kernel, Thread& thread);

    struct Request {
        std::uint64_t size;
        std::uint64_t alignment;
        abi::MemoryError::Family family;
        bool is_zeroed;
    };

    /// Null if there is no room.
    HeapBlock* allocate(Kernel& kernel, Thread& thread, const Request& request) const;
    static void release(Kernel& kernel, Thread& thread, HeapBlock& block);

    /// The block, freed or not, that starts at `address`; or the one that is nearest to it. Null if
    /// there is none.
    static HeapBlock* block_at(Address address);
    static HeapBlock* block_near(Address address);

    /// As many of `size` bytes from `start` as are in the heap. None if `start` is not.
    static Range part_of(Address start, std::uint64_t size);

    static Budgets& budgets();
    /// A hole is memory of the heap that may not be readable.
    static void note_hole(Range range);
    static bool may_be_hole(Address address);
    static VastBlocks& vast_blocks();

    [[nodiscard]] bool tracks_values() const { return tracks_values_; }

private:
    bool tracks_values_;
};

}  // namespace branchfuzz::runtime::check
