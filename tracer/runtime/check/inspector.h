#pragma once

#include "tracer/runtime/check/reporter.h"
#include "tracer/runtime/check/taints.h"

namespace branchfuzz::runtime::check {

/// An error at `range`, with what is known of the block that it is in or nearest to `near`.
abi::MemoryError error_at(abi::MemoryError::Kind kind, Range range, Address near);

/// What is wrong with an access of `size` bytes, if it reaches a forbidden one. `base` is the
/// pointer that the address is counted from, which tells the two blocks beside a red zone apart.
std::optional<abi::MemoryError> judge_access(Address start, std::uint64_t size, bool writes,
                                             Address base = 0);

/// Checks, and keeps the shades and taints in step with, what one instruction, function or system
/// call is about to do to memory. Any address may be outside the heap.
struct Inspector {
    using Kind = abi::MemoryError::Kind;

    void report(const abi::MemoryError& error) const {
        reporter.report(kernel, thread, error, callee);
    }

    /// Those that are not grave are reported only if values are tracked.
    void report_lesser(Kind kind, Range range) const;

    /// Of a value whose bits came from a load of `origin`.
    void report_misuse(Kind kind, Range origin) const;

    /// Returns how many of the bytes come before the first forbidden one.
    std::uint64_t access(Address start, std::uint64_t size, bool writes) const;

    /// For bytes whose values matter. Returns whether any was uninitialised, and may have changed.
    bool use(Address start, std::uint64_t size, Kind kind = Kind::uninitialised_branch) const;
    /// The same for a register.
    void use(Reg reg, Kind kind) const;

    void write(Address start, std::uint64_t size) const;
    void copy(Address to, Address from, std::uint64_t size) const;

    Kernel& kernel;
    Thread& thread;
    const Heap& heap;
    Reporter& reporter;
    /// Empty unless the thread's values are being followed.
    Taints& taints;
    bool is_following;
    std::string_view callee{};
};

}  // namespace branchfuzz::runtime::check
