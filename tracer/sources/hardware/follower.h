#pragma once

#include <array>

#include "tracer/decode/perf/kernel_record.h"

namespace branchfuzz {

/// Gives a RunDecoder the part of one event's trace that is the program's, with its threads, its
/// signals and the layout of its code. How those are known depends on what runs the program.
class Follower {
public:
    virtual ~Follower() = default;

    /// As TraceEvent::drain gives them.
    virtual void take(const perf::KernelRecord& record, std::array<ByteView, 2> trace) = 0;
    /// Trace is missing after all that was taken.
    virtual void lose_track() = 0;
    /// Each of these comes after all records of what went before.
    virtual void end_start_up() = 0;
    virtual void begin_run() = 0;
    virtual void end_run() = 0;

    /// Whether the hardware has given anything of the current run.
    [[nodiscard]] virtual bool has_trace() const = 0;
};

}  // namespace branchfuzz
