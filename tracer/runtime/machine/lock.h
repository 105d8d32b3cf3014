#pragma once

#include "tracer/abi/syscall.h"

namespace branchfuzz::runtime {

/// A mutex for threads that the runtime's C library does not know.
class Lock {
public:
    void lock() {
        std::uint32_t expected = kFree;
        if (state_.compare_exchange_strong(expected, kHeld)) return;
        while (state_.exchange(kContended) != kFree) abi::wait_while(state_, kContended);
    }

    void unlock() {
        if (state_.exchange(kFree) == kContended) abi::wake_all(state_);
    }

private:
    static constexpr std::uint32_t kFree = 0;
    static constexpr std::uint32_t kHeld = 1;
    static constexpr std::uint32_t kContended = 2;

    abi::Futex state_{kFree};
};

}  // namespace branchfuzz::runtime
