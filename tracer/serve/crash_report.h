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
class HandledCrash {
public:
    /// `frame` and `blocked` are the stack pointer and the signal mask at the handler's entry.
    void enter(pid_t tid, const abi::CrashReport& crash, std::uint64_t frame,
               std::uint64_t blocked);
    void forget() { frame_ = 0; }

    /// Whether a thread with this stack pointer and mask is still inside the handler.
    [[nodiscard]] bool is_active(pid_t tid, std::uint64_t sp, std::uint64_t blocked) const;
    [[nodiscard]] std::uint64_t frame() const { return frame_; }
    [[nodiscard]] const abi::CrashReport& crash() const { return crash_; }

private:
    /// The start of a signal frame: the return address, then the context's flags, link and stack.
    using FrameHead = std::array<std::uint64_t, 6>;

    abi::CrashReport crash_;
    std::uint64_t frame_ = 0;
    bool blocked_on_entry_ = false;
    FrameHead head_{};
};

}  // namespace branchfuzz::serve
