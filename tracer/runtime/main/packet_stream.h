#pragma once

#include <array>
#include <cstdint>

#include "tracer/encode/packet_writer.h"
#include "tracer/runtime/kernel/threads/host_task.h"
#include "tracer/runtime/translate/region_map.h"

namespace branchfuzz::runtime {

/// The state of a run's one packet stream, which all of its threads and processes continue.
struct SharedStream {
    /// Linux's id of the task that is writing, or 0.
    abi::Futex holder;
    encode::PacketWriter writer;
    /// Who wrote last, how far that thread had got, and which layout the reader has been told.
    pid_t tid;
    Address pc;
    std::uint32_t layout_version;
};

/// Turns a thread's branch log into the packets that a CPU would write with an address filter on
/// the covered modules. Threads follow each other in the stream as they
/// do on one core. Holds the stream for as long as it lives.
class PacketStream {
public:
    PacketStream(abi::Channel& channel, SharedStream& shared, const RegionMap& regions,
                 Thread& thread);
    PacketStream(const PacketStream&) = delete;
    PacketStream& operator=(const PacketStream&) = delete;
    ~PacketStream();

    /// Empties the log. `complete` says that the thread is in the runtime, so no record will follow
    /// that belongs with the last one.
    void write_log(bool complete);
    void write_signal(int signal);

private:
    void acquire();
    void switch_to_thread();
    void write_layout();
    void write(const LogRecord& record);
    void decide(const LogRecord& branch, bool stays_covered);
    void write_not_taken(const LogRecord& record);
    void write_sideband(abi::Sideband record);
    void publish();
    template <typename Predicate>
    void wait_for_reader(Predicate has_room);

    abi::Channel& channel_;
    abi::TraceRing& ring_;
    SharedStream& shared_;
    encode::PacketWriter& writer_;
    const RegionMap& regions_;
    Thread& thread_;
    LogCursor& cursor_;
    std::array<std::uint8_t, 2048> staged_;
    std::uint8_t* out_ = staged_.data();
};

}  // namespace branchfuzz::runtime
