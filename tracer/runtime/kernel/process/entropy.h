#pragma once

#include <atomic>
#include <cstdint>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Random bytes that are the same in every run. All processes of a run share it.
class Entropy {
public:
    using Mark = std::uint64_t;

    [[nodiscard]] Mark mark() const { return drawn_; }
    void rewind(Mark mark) { drawn_.store(mark, std::memory_order_relaxed); }

    /// The random word at a position of the sequence.
    static std::uint64_t mix(std::uint64_t position);
    std::uint64_t next() { return mix(++drawn_); }
    /// Fills guest memory, and returns what getrandom would.
    long fill(Address buffer, std::uint64_t size);

    static long getrandom(Call& call);

private:
    std::atomic<std::uint64_t> drawn_;
};

}  // namespace branchfuzz::runtime
