#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

constexpr std::uint64_t signal_bit(int signal) {
    return std::uint64_t{1} << (signal - 1);
}

/// A crash signal as a thread took it. `describe` completes the report.
abi::CrashReport crash_at(const siginfo_t& info, std::uint64_t pc, const abi::Registers& registers);

/// Fills in what the memory of thread `tid` (0: the caller) tells about a crash. `culprit` is the
/// instruction that jumped to the crash's pc, if that is known and the pc is wild; else the pc.
void describe(abi::Channel& channel, pid_t tid, abi::CrashReport& crash, std::uint64_t culprit);

/// Makes this the run's crash, unless it has one.
void publish(abi::Channel& channel, const abi::CrashReport& crash);

/// A crash signal that the program's own handler was given. It is a crash only if the process ends
/// inside that handler; one that returns or jumps out has recovered.
///
/// A jump out of a handler makes no system call that would tell. So the thread is single-stepped
/// for a while, which settles it for nearly every handler. After that, only evidence is left.
class HandledCrash {
public:
    /// `frame` and `blocked` are the stack pointer and the signal mask at the handler's entry.
    void enter(pid_t tid, const abi::CrashReport& crash, std::uint64_t frame,
               std::uint64_t blocked);
    void forget() { frame_ = 0; }

    /// Whether the thread is to be stepped, with `observe` called after each step.
    [[nodiscard]] bool is_watched() const { return frame_ != 0 && steps_left_ > 0; }
    void observe(std::uint64_t sp);

    /// Whether a thread with this stack pointer and mask is still inside the handler.
    [[nodiscard]] bool is_active(pid_t tid, std::uint64_t sp, std::uint64_t blocked) const;
    /// Whether `later` is the same signal, raised by the handler and held back until it had
    /// returned.
    [[nodiscard]] bool is_echo(const abi::CrashReport& later) const {
        return later.signal == crash_.signal && later.pc == crash_.pc && later.code <= 0;
    }
    [[nodiscard]] std::uint64_t frame() const { return frame_; }
    [[nodiscard]] const abi::CrashReport& crash() const { return crash_; }

private:
    /// The start of a signal frame.
    struct FrameHead {
        bool operator==(const FrameHead&) const = default;

        std::array<std::uint64_t, 3> return_address_flags_link;
        std::uint64_t stack_start;
        std::uint64_t stack_flags;
        std::uint64_t stack_size;
    };

    [[nodiscard]] FrameHead read_head(pid_t tid) const;
    [[nodiscard]] bool is_handlers_stack(std::uint64_t sp) const;

    abi::CrashReport crash_;
    std::uint64_t frame_ = 0;
    bool blocked_on_entry_ = false;
    FrameHead head_{};
    int steps_left_ = 0;
    /// Over all of a thread's handlers, since some programs take faults as a matter of course.
    int steps_taken_ = 0;
};

}  // namespace branchfuzz::serve
