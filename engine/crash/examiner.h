#pragma once

#include <optional>

#include "engine/crash/crash_group.h"

namespace branchfuzz {

/// Decides whether a finding is the program's own, and which one it is.
class Examiner {
public:
    struct Verdict {
        /// The untouched program crashes too.
        bool confirmed = false;
        CrashGroup group;
    };

    /// `native` runs the untouched program, and `ordered` gives branches in order.
    Examiner(Tracer& native, Tracer& ordered, const ModuleSet& modules)
        : native_(native), ordered_(ordered), modules_(modules) {}

    /// `seen` is the crash that a tracer reported for `input`.
    Verdict examine_crash(ByteView input, const Crash& seen, Duration timeout);

    Outcome run_natively(ByteView input, Duration timeout) {
        return run_for_outcome(native_, input, timeout);
    }

private:
    CrashGroup group_of(ByteView input, const Crash& crash, Duration timeout);

    Tracer& native_;
    Tracer& ordered_;
    const ModuleSet& modules_;
};

}  // namespace branchfuzz
