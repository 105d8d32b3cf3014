#pragma once

#include "tracer/serve/crash_report.h"

namespace branchfuzz::serve {

/// A crash signal that the program's own handler was given. It is a crash only if the process ends
/// inside that handler; one that returns, jumps out or throws has recovered.
///
/// Every way out takes the stack pointer off the handler's stack, so the owner shows it each stack
/// pointer that might be the first outside. `tid` is the thread, or 0 for the caller.
class HandledCrash {
public:
    /// `frame` is the stack pointer at the handler's entry.
    void enter(pid_t tid, const abi::CrashReport& crash, std::uint64_t frame);
    void forget() { frame_ = 0; }
    /// Forgets the handler if `sp` is not on its stack.
    void observe(pid_t tid, std::uint64_t sp);

    /// Whether the handler runs on an alternate stack, which holds `address`.
    [[nodiscard]] bool is_on_its_stack(std::uint64_t address) const {
        return std::max(frame_ - head_.stack_start, address - head_.stack_start) < head_.stack_size;
    }

    /// No way out has been seen.
    [[nodiscard]] bool is_active() const { return frame_ != 0; }
    /// If not, later calls have used the signal frame's memory, so the handler has been left.
    [[nodiscard]] bool is_frame_intact(pid_t tid) const { return read_head(tid) == head_; }
    /// Whether `later` is the same signal, raised by the handler and held back until it had
    /// returned.
    [[nodiscard]] bool is_echo(const abi::CrashReport& later) const {
        return later.signal == crash_.signal && later.pc == crash_.pc && later.code <= 0;
    }
    [[nodiscard]] std::uint64_t frame() const { return frame_; }
    [[nodiscard]] std::uint64_t return_address() const { return head_.return_address; }
    [[nodiscard]] const abi::CrashReport& crash() const { return crash_; }

private:
    /// The start of a signal frame.
    struct FrameHead {
        bool operator==(const FrameHead&) const = default;

        std::uint64_t return_address;
        std::uint64_t flags;
        std::uint64_t link;
        std::uint64_t stack_start;
        std::uint64_t stack_flags;
        std::uint64_t stack_size;
    };

    [[nodiscard]] FrameHead read_head(pid_t tid) const;

    abi::CrashReport crash_;
    std::uint64_t frame_ = 0;
    /// The lowest address that the handler's stack can reach; 0 until that has to be known.
    std::uint64_t floor_ = 0;
    FrameHead head_{};
};

}  // namespace branchfuzz::serve
