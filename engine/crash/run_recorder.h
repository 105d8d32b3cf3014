#pragma once

#include <functional>

#include "engine/crash/thread_stacks.h"

namespace branchfuzz {

/// A run's history, and how and where it ended.
struct TracedRun {
    Outcome outcome;
    StoredTrace trace;
    ThreadState thread_state;
    /// Those of the block that the tracer has watched.
    Ending allocation;
    Ending release;
};

struct RecordingWish {
    bool timing = false;
    /// The run is known to hang, so it is ended once it has long been in code that it had run
    /// before.
    bool hangs = false;
};

/// Records the run that `play` gives to a sink, in bounded memory. If a hang is ended early, `play`
/// is left by an exception, and its tracer is of no further use.
TracedRun record_run(CodeGuide& guide, RecordingWish wish,
                     const std::function<void(TraceSink&)>& play);

}  // namespace branchfuzz
