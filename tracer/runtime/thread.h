#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <optional>

#include "tracer/runtime/range.h"
#include "tracer/runtime/translate/branch_log.h"
#include "tracer/serve/handled_crash.h"

namespace branchfuzz::runtime {

constexpr int kLastSignal = 64;

/// The kernel's form of a sigaction.
struct SignalAction {
    Address handler;
    std::uint64_t flags;
    Address restorer;
    std::uint64_t mask;
};
using SignalActions = std::array<SignalAction, kLastSignal + 1>;

/// A thread's signal state as the guest sees it.
struct GuestSignals {
    /// The thread's process's, which need not be this address space's: see vfork.
    SignalActions* actions = nullptr;
    std::uint64_t blocked = 0;
    stack_t alternate_stack{nullptr, SS_DISABLE, 0};
    /// Signals that the runtime's handler has taken and the guest has not.
    std::atomic<std::uint64_t> taken{0};
    /// Those of `taken` that the CPU raised, which can be neither blocked nor ignored.
    std::atomic<std::uint64_t> forced{0};
    /// The thread is being stepped to the next guest instruction.
    bool stepping = false;
    /// Set whenever a handler is entered.
    bool has_had_handler = false;
    /// The mask that the interrupted system call had set for its duration.
    std::optional<std::uint64_t> waiting_mask;
    /// Branches that had fallen through where the thread was stopped (Origin::unlogged).
    std::uint8_t unlogged = 0;
    std::uint64_t trap_number = 0;
    std::uint64_t error_code = 0;
};

/// Where a thread's branch log stood when it was last turned into packets.
struct LogCursor {
    /// A branch out of a region. The record after it tells whether it stayed in covered code.
    LogRecord undecided{};
    Address pc = 0;
    bool in_covered_code = false;
};

/// A guest thread. Its mapping holds, in order: the runtime's stack, this struct, the branch log
/// and a guard page; the runtime's signal stack comes before them all. GS points here.
struct Thread : Context {
    /// Returns null if there is no memory.
    static Thread* create();
    static Thread& current();

    /// Makes this the calling thread's.
    void attach();
    /// Readies a released thread, or a new one, for use.
    void reset();

    [[nodiscard]] Range extent() const;
    [[nodiscard]] void* stack_top() { return this; }
    [[nodiscard]] LogRecord* log() {
        return reinterpret_cast<LogRecord*>(reinterpret_cast<std::uint8_t*>(this) + kLogOffset);
    }

    pid_t tid;
    /// Where the guest's C library keeps this thread's id.
    Address tid_address;
    /// A vfork child: a process of its own, in its parent's memory.
    bool borrows_memory;
    /// The thread has ended, and another may have its memory.
    std::atomic<bool> released;
    Thread* next;
    /// Pages that hold the environment of an execve.
    void* exec_pages;

    GuestSignals signals;
    LogCursor log_cursor;
    serve::HandledCrash handled_crash;
    Address handled_culprit;
    std::array<siginfo_t, kLastSignal + 1> signal_details;
    SignalActions own_actions;
};

static_assert(sizeof(Thread) <= kLogOffset);

}  // namespace branchfuzz::runtime
