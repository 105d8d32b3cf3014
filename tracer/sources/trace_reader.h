#pragma once

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Takes from a channel what the target leaves there. This base reads nothing, as for a native run.
///
/// For each server the order is `discard`, any `drain`s and `end_start_up`; then for each run
/// `begin_run`, any `drain`s, `end_run` and `clear`.
class TraceReader {
public:
    virtual ~TraceReader() = default;

    /// Before each run, and before its server is started. It may end a server that will not do.
    virtual void prepare(const Wants& /*wants*/) {}
    /// A new server is about to start: all that is in the channel or was kept is dropped.
    virtual void discard() {}
    /// The target waits for room, or has been running for a while.
    virtual void drain() {}
    /// Before `end_start_up`, if this server's snapshot is earlier than the last one's.
    virtual void note_earlier_snapshot() {}
    /// The server is ready, and what the channel holds is the program's start-up.
    virtual void end_start_up() {}

    virtual void begin_run(TraceSink& /*sink*/) {}
    /// Marks the outcome if the trace is not whole. The counts are valid until `clear`.
    virtual EdgeCounts end_run(Outcome& /*outcome*/) { return {}; }
    /// The run that has just ended is to be made again, and no sink has heard of it.
    [[nodiscard]] virtual bool rejects_run() const { return false; }
    virtual void clear() {}
    /// As Tracer::replay_last_run, between `end_run` and `clear`.
    virtual bool replay_last_run(TraceSink& /*sink*/, const Outcome& /*outcome*/) { return false; }

    /// Names the counters that the server set aside from an earlier run of the batch.
    virtual EdgeCounts name(std::span<const std::uint32_t> /*counters*/) { return {}; }
};

}  // namespace branchfuzz
