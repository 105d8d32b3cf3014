#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "tracer/abi/memory_error.h"
#include "tracer/model/conversation.h"
#include "tracer/model/location.h"

namespace branchfuzz {

using Duration = std::chrono::nanoseconds;

/// Seeds the order in which a run's threads take turns. An input and a schedule make a run.
using Schedule = std::uint32_t;
/// The one under which coverage is judged.
constexpr Schedule kUsualSchedule = 0;

/// In the order of their encoding, which is that of `Crash::registers`.
constexpr std::array kRegisterNames{"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

/// A file whose code was mapped in a process, covered or not.
struct LoadedFile {
    bool operator==(const LoadedFile&) const = default;
    [[nodiscard]] std::uint32_t offset_of(RuntimeAddress address) const {
        return static_cast<std::uint32_t>(static_cast<std::uint64_t>(address) -
                                          static_cast<std::uint64_t>(base));
    }

    std::string path;
    /// Its lowest page, and the end of its code.
    RuntimeAddress base{};
    RuntimeAddress end{};
};

/// In place of the signal of a crash that has none: a panic of Rust or Go; an exit with a status
/// that the user has named, which is then the crash's `code`; and a memory error.
constexpr int kPanicSignal = 65;
constexpr int kExitSignal = 66;
using abi::kMemoryErrorSignal;

constexpr bool is_real_signal(int signal) {
    return signal < kPanicSignal;
}

/// What the memory checker has found.
struct MemoryError : abi::MemoryError {
    bool operator==(const MemoryError&) const = default;

    /// The function of the C library, or the system call, whose arguments are at fault; or empty.
    std::string callee{};
    /// The program went on after it, and exited.
    bool is_survived = false;
    /// Where it crashed later, if that was elsewhere.
    Location later_crash{};
};

struct Crash {
    bool operator==(const Crash&) const = default;
    /// Null if the pc is in no file's code.
    [[nodiscard]] const LoadedFile* file_at_pc() const;

    int signal = 0;
    /// The CPU raised the signal. If not, a process sent it, as abort() does.
    bool is_fault = false;
    RuntimeAddress fault_address{};
    RuntimeAddress pc{};
    std::array<std::uint64_t, kRegisterNames.size()> registers{};
    Location location;
    bool stack_overflow = false;
    /// The first covered addresses on the stack; in a stack overflow, only those that repeat.
    std::vector<Location> callers;
    /// The pc is not in executable memory.
    bool wild_pc = false;
    /// Costs nothing and tells most bugs apart, but one bug can have many. Valid for one tracer.
    std::uint64_t signature = 0;
    /// The signal's si_code.
    int code = 0;
    /// On Windows, the code of the exception that the signal stands for.
    std::uint32_t exception = 0;
    /// The bytes at the pc; zeros where there are none.
    std::array<std::uint8_t, 16> instruction{};
    std::vector<LoadedFile> files;
    /// With kMemoryErrorSignal.
    MemoryError memory{};
};

/// How a run ended.
struct Outcome {
    enum class Kind : std::uint8_t {
        exited,
        timed_out,
        crashed,
        /// The process that serves runs died during this one. The next run gets a new server.
        killed_server,
        /// The program did something that the tracer cannot follow.
        refused,
    };

    /// It was ended from outside, wherever its threads were.
    [[nodiscard]] bool was_killed() const { return kind != Kind::exited && kind != Kind::crashed; }
    [[nodiscard]] bool is_memory_error() const {
        return kind == Kind::crashed && crash.signal == kMemoryErrorSignal;
    }

    /// The program ran to its end, though perhaps after a memory error.
    [[nodiscard]] bool has_exited() const {
        return kind == Kind::exited || (is_memory_error() && crash.memory.is_survived);
    }

    /// What the run has cost.
    [[nodiscard]] Duration real_time() const { return std::max(duration - skipped, Duration{}); }

    Kind kind = Kind::exited;
    /// As a shell gives it: 128 and the signal, if one that is no crash ended the program.
    int status = 0;
    Crash crash;
    /// Why it was refused, and the way out.
    std::string refusal;
    bool trace_whole = true;
    /// The program opened or read its input.
    bool input_touched = false;
    /// Under --function: the covered instruction before which the run was ended, if any.
    Location stop{};
    /// Threads took turns, so another schedule may give another run.
    bool has_threads = false;
    /// What counts against the timeout, and the part of that which the program's clocks jumped
    /// over.
    Duration duration{};
    Duration skipped{};
    /// Only of a run that was alone in its batch.
    Conversation conversation;
};

/// Such as "SIGSEGV"; or "panic", "exit" or "memory error".
std::string signal_name(int signal);

/// The signal's name; on Windows, such as "SIGSEGV (access violation, 0xc0000005)".
std::string signal_text(const Crash& crash);

/// Such as "exited with status 1".
std::string describe(const Outcome& outcome);

}  // namespace branchfuzz
