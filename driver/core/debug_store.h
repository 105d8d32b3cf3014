#pragma once

#include <span>

#include "driver/core/machine.h"

namespace branchfuzz::driver {

/// One CPU's DS area and two buffers. The CPU fills one while the other is emptied.
class DebugStore {
public:
    /// A buffer that the CPU has left.
    struct Filled {
        std::span<const StoredBranch> branches;
        /// The buffer was too small, so branches after these may be missing.
        bool overflowed = false;
        /// The DS area held what no CPU writes, and nothing could be saved.
        bool corrupt = false;
    };

    /// An interrupt is late by an unspecified number of records, so at least this many fit above
    /// the threshold.
    static constexpr std::uint32_t kLeastHeadroom = 170;

    /// Without `interrupts`, a buffer wraps and never reaches its threshold.
    DebugStore(Machine& machine, std::uint32_t records, bool interrupts);

    [[nodiscard]] bool is_allocated() const { return static_cast<bool>(memory_); }
    /// The value for IA32_DS_AREA.
    [[nodiscard]] std::uint64_t address() const;
    /// Nothing else may be called after this, and no CPU may point here.
    void release() { memory_.reset(); }

    // With BTS off.
    [[nodiscard]] bool reached_threshold() const;
    /// Points the CPU to the other buffer. The result is good until the next swap.
    Filled swap();

private:
    [[nodiscard]] volatile DsArea& area() const { return *memory_.at<volatile DsArea>(); }
    [[nodiscard]] StoredBranch* current_buffer() const;
    void open_current_buffer();

    std::uint32_t records_;
    bool interrupts_;
    Allocation memory_;
    std::uint32_t current_ = 0;
};

}  // namespace branchfuzz::driver
