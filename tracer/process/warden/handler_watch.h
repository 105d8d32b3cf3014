#pragma once

#include "tracer/process/warden/tracee.h"
#include "tracer/serve/handled_crash.h"

namespace branchfuzz::warden {

/// Tells whether a thread of the untouched program is still inside its handler for a crash.
///
/// A jump out of a handler makes no system call that would tell. So the thread is single-stepped
/// for a while, which settles it for most handlers. After that it is stopped at each system call,
/// and when an answer is needed, its stack is unwound to see whether the handler's frame is on it.
class HandlerWatch {
public:
    /// The thread is at the handler's first instruction.
    void enter(Tracee tracee, const abi::CrashReport& crash);
    /// At each stop that `resume` has asked for.
    void observe(Tracee tracee);
    [[nodiscard]] bool is_inside(Tracee tracee);

    [[nodiscard]] bool is_stepping() const { return handled_.is_active() && steps_left_ > 0; }
    void resume(Tracee tracee, int signal) const;

    [[nodiscard]] const serve::HandledCrash& handled() const { return handled_; }

private:
    serve::HandledCrash handled_;
    bool was_blocked_ = false;
    int steps_left_ = 0;
    /// Over all of a thread's handlers, since some programs take faults as a matter of course.
    int steps_taken_ = 0;
};

}  // namespace branchfuzz::warden
