/// A run's *history*: all of its states, to any of which a debugger can go.
///
/// Under `Execution::history` a process keeps a journal of what the kernel does to it. When the
/// process with the finding ends, it empties its memory and becomes a *player*, which runs the same
/// instructions again with the journal in the kernel's place. A player owes nothing to Linux but
/// memory, so a fork of one is a checkpoint. The engine commands each through a `HistoryLink`.
///
/// A *segment* is a part of the run in which one thread runs and the kernel does nothing. A *tick*
/// is a branch that is taken. A *stretch* is the instructions from one tick or segment to the next.
#pragma once

#include <array>
#include <compare>
#include <cstdint>

#include "tracer/abi/syscall.h"

namespace branchfuzz::abi {

/// The state before one instruction. In a stretch the pc only grows, so moments are in order.
struct Moment {
    auto operator<=>(const Moment&) const = default;

    std::uint64_t ticks = 0;
    std::uint64_t segment = 0;
    std::uint64_t pc = 0;
};

/// Bytes that are in no memory have addresses too: those of the input, and above them those of each
/// pipe or file that the program has written to.
constexpr std::uint64_t kInputAddress = std::uint64_t{1} << 62;
constexpr std::uint64_t kStreamSize = std::uint64_t{1} << 40;

/// One thing that a player has seen happen.
struct FlowRecord {
    enum class Kind : std::uint8_t {
        // `size` bytes at `value`, in the order of the instruction's operands. A string instruction
        // that repeats has all of its turns in one.
        load,
        store,
        update,
        /// What else the instruction's effect depends on: the count of a shift, the source of a
        /// bit scan, or the mask of a vector access. A CMOVcc has one if it has not moved.
        note,
        // A tick, to `value`. It ends a stretch with the instruction at `pc`, and starts the next.
        jump,
        call,
        ret,
        /// A stretch starts at `value`, in the thread whose slot is `pc` and whose id is `size`.
        start,
        /// It ends before `value`.
        stop,
        /// The records up to the next `start` are the kernel's doing before segment `value`.
        segment,
        /// `size` bytes at `value` get new contents. They are a copy if a `source` follows.
        fill,
        source,
        /// The thread in slot `pc` gets new general registers, one for each bit of `value`.
        registers,
        /// That thread takes a signal; or returns from its handler.
        signal,
        /// Only in detail: before an instruction, the general register `size` has become `value`.
        /// Its pc counts as register 16, and comes last.
        changed,
        /// Only in detail: the next eight bytes of the last access or fill.
        data,
    };
    static constexpr std::uint32_t kLargest = (1U << 28) - 1;
    static constexpr std::uint32_t kPcRegister = 16;
    /// The `value` of a `signal` that is a return.
    static constexpr std::uint64_t kReturn = 0;

    static constexpr std::uint32_t pack(Kind kind, std::uint64_t size) {
        return (static_cast<std::uint32_t>(kind) << 28) |
               static_cast<std::uint32_t>(size < kLargest ? size : kLargest);
    }
    [[nodiscard]] Kind kind() const { return static_cast<Kind>(head >> 28); }
    [[nodiscard]] std::uint32_t size() const { return head & kLargest; }
    [[nodiscard]] bool is_access() const { return kind() <= Kind::update; }
    [[nodiscard]] bool is_tick() const { return kind() >= Kind::jump && kind() <= Kind::ret; }
    [[nodiscard]] bool reads() const { return kind() == Kind::load || kind() == Kind::update; }
    [[nodiscard]] bool writes() const {
        return kind() == Kind::store || kind() == Kind::update || kind() == Kind::fill;
    }

    std::uint64_t value;
    /// The low half of the instruction's address.
    std::uint32_t pc;
    std::uint32_t head;
};

struct ThreadView {
    /// Its position among the threads, which it keeps through a fork.
    std::uint32_t slot;
    std::int32_t id;
    std::array<std::uint64_t, 16> registers;
    std::uint64_t pc;
    std::uint64_t flags;
    std::uint64_t fs_base;
    /// As FXSAVE has them, and the upper halves of ymm0 to ymm15.
    std::array<std::uint8_t, 512> legacy;
    std::array<std::uint8_t, 256> upper;
};

struct HistoryLink {
    static constexpr std::uint32_t kMostPlayers = 64;

    enum class Command : std::uint8_t {
        /// Goes on to the first moment that is not before `until`, or to the end.
        run,
        /// The same, and fills `flow`. It stops early once that has `kEnough`.
        trace,
        /// As `trace`, with the values of registers and memory. It takes 50 times as long.
        trace_in_detail,
        /// The child becomes player `argument`.
        fork,
        /// Gives in `data` as many of `size` bytes at `argument` as are mapped.
        read,
        /// Gives in `thread` the one in slot `argument`. Its id is 0 if there is none.
        view,
        quit,
    };

    enum class Failure : std::uint8_t {
        none,
        journal_full,
        /// Another task has run in the same memory.
        shared_task,
        /// The instructions have not done what they did in the run.
        diverged,
        no_memory,
        file_gone,
        flow_full,
    };

    /// Set by the engine: a process with no finding is to become the player, if it is the first.
    bool wants_any_end;
    /// Set by the engine: a panic has come of a fault, at which the history is to end.
    bool wants_last_fault;
    /// A process has set out to become player 0, so the server is to leave the run alone.
    std::atomic<bool> is_claimed;
    /// It has, or has failed. The next two are then valid.
    std::atomic<bool> is_ready;
    Moment end;
    /// The most memory that the process has had, in bytes.
    std::uint64_t peak_memory;
    Failure failure;

    /// The engine rings a player's bell. That sets `is_answered`, and rings the channel's doorbell.
    std::array<Futex, kMostPlayers> bells;
    std::atomic<bool> is_answered;
    /// It changes while a player is at work.
    std::atomic<std::uint32_t> heartbeat;
    Command command;
    Moment until;
    std::uint64_t argument;
    std::uint64_t size;

    // Of the player that has answered.
    Moment now;
    std::uint32_t running_slot;
    std::uint32_t slots;
    ThreadView thread;
    std::array<std::uint8_t, 64 << 10> data;

    static constexpr std::uint32_t kEnough = 1U << 19;
    std::uint32_t flow_size;
    alignas(kPageSize) std::array<FlowRecord, 8 * kEnough> flow;
};

}  // namespace branchfuzz::abi
