#pragma once

#include <poll.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <optional>

#include "tracer/runtime/kernel/table.h"
#include "tracer/runtime/machine/branch_log.h"
#include "tracer/runtime/machine/range.h"
#include "tracer/serve/handled_crash.h"

namespace branchfuzz::runtime {

class HostTask;

/// A time that does not come.
constexpr std::int64_t kNever = INT64_MAX;

/// The system call that a thread is in. A call that cannot finish leaves here what it waits for and
/// how far it has got, and is later tried again from its start. So a waiting thread is plain data.
struct Wait {
    /// What can end the wait, besides a signal and the deadline.
    enum class For : std::uint8_t {
        nothing,
        futex,
        /// Those in `watched`.
        descriptors,
        /// Something that only a new attempt can tell.
        change,
        /// The same, where each attempt blocks in Linux for a moment.
        slow_call,
    };

    /// Only time can end it, or a signal.
    [[nodiscard]] bool is_sleep() const {
        return deadline != kNever && wanted_signals == 0 &&
               (what == For::nothing || (what == For::descriptors && watched.empty()));
    }

    bool is_in_call = false;
    bool is_retry = false;
    bool is_blocked = false;
    For what = For::nothing;
    /// On the guest's clock.
    std::int64_t deadline = kNever;
    /// The handler's own, such as the bytes that it has written.
    std::uint64_t progress = 0;
    /// Signals that the call takes itself, blocked or not.
    std::uint64_t wanted_signals = 0;
    /// The scheduler's count of events, and the guest's clock, at the last attempt.
    std::uint64_t tried_after = 0;
    std::int64_t tried_at = 0;
    /// How often a slow call has blocked in Linux.
    std::uint32_t slow_attempts = 0;

    /// The futex, the bits that a wake must share, and this thread's place in the queue.
    Address futex = 0;
    std::uint32_t futex_bits = 0;
    std::uint64_t ticket = 0;
    bool is_woken = false;

    Table<pollfd, 8> watched;
};

/// A thread's part of the signal state.
struct ThreadSignals {
    std::uint64_t blocked = 0;
    /// The mask to go back to, while a call such as ppoll has set its own.
    std::optional<std::uint64_t> saved_mask;
    stack_t alternate_stack{nullptr, SS_DISABLE, 0};
    /// A signal that the current instruction has raised. It can be neither blocked nor ignored.
    std::optional<siginfo_t> fault;
    std::uint64_t trap_number = 0;
    std::uint64_t error_code = 0;
};

/// Registers that the runtime never changes, and so leaves in the processor while it runs.
struct SpareRegisters {
    static SpareRegisters read();
    void write() const;

    std::uint32_t protection_keys = 0;
    std::uint16_t ds = 0;
    std::uint16_t es = 0;
};

/// A guest thread: plain data that a snapshot copies. GS points to the one whose turn it is, and
/// its branch log follows it in memory.
struct Thread : Context {
    static Thread& current();
    /// Gives a new or reused thread its first values.
    void reset();
    void copy_from(const Thread& other) {
        std::memcpy(static_cast<void*>(this), static_cast<const void*>(&other), sizeof other);
    }

    [[nodiscard]] LogRecord* log() {
        return reinterpret_cast<LogRecord*>(reinterpret_cast<std::uint8_t*>(this) + kLogOffset);
    }

    /// As the guest knows it.
    pid_t tid = 0;
    HostTask* host = nullptr;
    std::array<char, 16> name{};
    /// The word that is cleared when the thread ends, and its list of robust futexes.
    Address tid_address = 0;
    Address robust_list = 0;
    /// Its newest seccomp filter (process/seccomp.h).
    std::uint32_t filter = 0;
    /// Linux is not told, since it could not be undone.
    int niceness = 0;
    SpareRegisters spare;

    Wait wait;
    ThreadSignals signals;
    std::int64_t cpu_time = 0;
    /// On the guest's clock.
    std::int64_t turn_end = 0;
    /// What `loops_left` was when the thread last left the kernel.
    std::uint32_t loops_granted = 0;
    /// The feed's step since which it has been asleep whenever the guest was idle; else 0.
    std::uint32_t sleeps_since = 0;
    bool has_ended = false;

    /// The pc was set by the kernel, and not reached by a branch.
    bool has_jumped = false;
    /// The thread is being stepped to the next guest instruction.
    bool is_stepping = false;
    /// Branches that had fallen through where the thread was stopped, and are not in its log yet.
    std::uint8_t unlogged = 0;
    LogCursor log_cursor;

    serve::HandledCrash handled_crash;
    Address handled_culprit = 0;
};

static_assert(sizeof(Thread) <= kLogOffset);

}  // namespace branchfuzz::runtime
