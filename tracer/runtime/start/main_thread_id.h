#pragma once

#include "tracer/runtime/context.h"

namespace branchfuzz::runtime {

/// The id that the guest's C library has for its main thread, while runs start after the entry
/// point. The library notes it in each recursive lock that the thread holds, so it must not change
/// when a run is forked. Where the thread has another id, calls that name it are corrected.
class MainThreadId {
public:
    /// The library is to have `known`, which it keeps at `address` unless that is 0.
    void fix(pid_t known, Address address);
    [[nodiscard]] bool is_fixed() const { return known_ != 0; }
    [[nodiscard]] pid_t known() const { return known_; }

    /// Makes a call that names the main thread name `actual`.
    void correct(Syscall& call, pid_t actual) const;

private:
    pid_t known_ = 0;
};

}  // namespace branchfuzz::runtime
