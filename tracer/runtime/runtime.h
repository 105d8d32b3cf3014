#pragma once

#include <cstdint>

#include "tracer/runtime/guest/clock.h"
#include "tracer/runtime/guest/entropy.h"
#include "tracer/runtime/guest/vdso.h"
#include "tracer/runtime/lock.h"
#include "tracer/runtime/packet_stream.h"
#include "tracer/runtime/thread.h"
#include "tracer/runtime/translate/translator.h"

namespace branchfuzz::runtime {

class ForkServer;

/// What starts afresh with each run, and is shared by all of its processes.
struct RunState {
    SharedStream stream;
    ClockState clock;
    EntropyState entropy;
    DateMarks dates;
};

/// The channel's `runtime_area`.
struct SharedArea {
    RunState run;
    WarmUpNotes notes;
};
static_assert(sizeof(SharedArea) <= sizeof(abi::Channel::runtime_area));

/// Everything that one guest address space shares.
class Runtime {
public:
    explicit Runtime(int id);

    /// The process's runtime, for the signal handler and new threads, which can be passed nothing.
    static Runtime& instance();

    /// Adds to a thread's branch log, under `soft-pt`.
    void log(Thread& thread, LogRecord::Kind kind, Address pc, std::uint8_t not_taken = 0);
    /// Writes a thread's log as packets, and then that it takes `signal` unless that is 0.
    void write_packets(Thread& thread, bool complete = true, int signal = 0);

    /// The first part of `range` that belongs to the runtime; empty if none does. Under the lock.
    [[nodiscard]] Range own_memory_in(Range range) const;
    /// A thread for the guest to start; null if there is no memory. Under the lock.
    Thread* claim_thread();

    const int channel_id;
    CodeCache cache;
    abi::Channel& channel;
    SharedArea& shared;
    /// Copies of settings that every system call needs, which saves each run a page fault.
    const bool repeatable;
    const bool writes_packets;

    /// Guards the translator, the list of threads, and the guest's mappings while they change.
    Lock lock;
    Translator translator;
    Thread* threads = nullptr;
    FileDates file_dates;
    Clock clock;
    Entropy entropy;
    Vdso vdso;

    /// The guest's heap, which the runtime places where the kernel would have.
    Range heap;
    /// Null unless the guest is to be forked, or has been.
    ForkServer* fork_server = nullptr;
    /// Its entry point, until it has got there.
    Address fork_point = 0;
    bool started_thread = false;
    bool started_process = false;
    /// The runtime's program, libraries and cache.
    RangeSet own_memory;
    abi::Path input_path{};
    /// What /proc/self/exe would be.
    abi::Path program{};
};

}  // namespace branchfuzz::runtime
