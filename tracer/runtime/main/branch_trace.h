#pragma once

#include "tracer/runtime/main/packet_stream.h"

namespace branchfuzz::runtime {

/// The runtime's own entries in a thread's branch log, and the writing of that log as packets. It
/// does nothing unless the tracer is `soft-pt`.
class BranchTrace {
public:
    BranchTrace(abi::Channel& channel, SharedStream& stream, const RegionMap& regions)
        : channel_(channel),
          stream_(stream),
          regions_(regions),
          is_on_(channel.settings.execution == abi::Execution::packets) {}

    /// Starts the stream anew, for a run.
    void begin() {
        if (is_on_) std::construct_at(&stream_);
    }

    void log(Thread& thread, LogRecord::Kind kind, Address pc, std::uint8_t not_taken = 0) {
        if (!is_on_) return;
        if (thread.log_used == kLogSize) write(thread, false);
        thread.log()[thread.log_used / sizeof(LogRecord)].head =
            LogRecord::pack(kind, pc, not_taken);
        thread.log_used += sizeof(LogRecord);
    }

    /// Writes the thread's log, and then that it takes `signal` unless that is 0.
    void write(Thread& thread, bool complete = true, int signal = 0) {
        if (!is_on_ ||
            (thread.log_used == 0 && thread.log_cursor.undecided.head == 0 && signal == 0))
            return;
        PacketStream stream(channel_, stream_, regions_, thread);
        stream.write_log(complete);
        if (signal != 0) stream.write_signal(signal);
    }

private:
    abi::Channel& channel_;
    SharedStream& stream_;
    const RegionMap& regions_;
    bool is_on_;
};

}  // namespace branchfuzz::runtime
