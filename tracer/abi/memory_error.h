#pragma once

#include <cstdint>

#include "tracer/abi/text.h"

namespace branchfuzz::abi {

/// What the translator checks of a program's use of its heap.
enum class Checks : std::uint8_t {
    none,
    /// Only what no correct program does: the first five kinds of MemoryError.
    addresses,
    all,
};

// In place of a signal, for a memory error. The other two mark, in a trace, where the block that
// `Settings::watched_block` names is allocated and freed.
constexpr int kMemoryErrorSignal = 67;
constexpr int kAllocationSignal = 68;
constexpr int kReleaseSignal = 69;

struct MemoryError {
    enum class Kind : std::uint8_t {
        past_block,
        before_block,
        use_after_free,
        double_free,
        invalid_free,
        mismatched_free,
        overlap,
        negative_size,
        uninitialised_branch,
        uninitialised_address,
        uninitialised_output,
    };

    /// Which functions a block belongs to.
    enum class Family : std::uint8_t { malloc, new_one, new_array };

    [[nodiscard]] bool is_grave() const { return kind <= Kind::invalid_free; }

    bool operator==(const MemoryError&) const = default;

    Kind kind = Kind::past_block;
    bool writes = false;
    /// Of the access, of the uninitialised bytes, or of what was to be freed.
    std::uint64_t address = 0;
    std::uint64_t size = 0;

    /// The block's number in the order of allocation, from 1; 0 if the address is near none.
    std::uint32_t block = 0;
    std::uint64_t block_start = 0;
    std::uint64_t block_size = 0;
    bool is_freed = false;
    Family allocated_by = Family::malloc;
    Family freed_by = Family::malloc;
};

/// The name of a library's function or a system call, if the error is in what that was given.
using CalleeName = Text<32>;

}  // namespace branchfuzz::abi
