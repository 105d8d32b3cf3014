#pragma once

#include <atomic>
#include <csignal>
#include <optional>

#include "tracer/runtime/kernel/threads/thread.h"

namespace branchfuzz::runtime {

class Kernel;

using serve::signal_bit;

constexpr std::uint64_t kFaultSignals = signal_bit(SIGSEGV) | signal_bit(SIGBUS) |
                                        signal_bit(SIGILL) | signal_bit(SIGFPE) |
                                        signal_bit(SIGTRAP);
/// The signals that instructions raise. Linux must never find them blocked.
constexpr std::uint64_t kCpuSignals = kFaultSignals | signal_bit(SIGSYS);

/// Sets Linux's signal mask for the calling host task.
void set_host_mask(std::uint64_t blocked);

/// A thread of Linux, on which guest threads run. A process has one, unless its threads are real.
/// Its stacks lie just below this object.
///
/// Linux blocks no signal for it, since the guest's masks are the kernel's business. Once one has
/// come, the others wait until the kernel has collected that.
class HostTask {
public:
    static constexpr std::size_t kSignalStackSize = 96 << 10;
    static constexpr std::size_t kStacksSize = kSignalStackSize + (256 << 10);
    /// The signal with which the runtime interrupts a host task of its own.
    static constexpr int kKickSignal = SIGSTKFLT;
    /// That of `start_ticks`. Linux would drop a kick that finds its own signal waiting.
    static constexpr int kTickSignal = 64;

    /// The task whose signal handler runs on `stack`.
    static HostTask& with_signal_stack(const stack_t& stack) {
        return *reinterpret_cast<HostTask*>(static_cast<std::uint8_t*>(stack.ss_sp) + kStacksSize);
    }

    /// Makes this the calling task's, with `thread` as the one that runs. Also after a fork.
    void attach(Thread& thread);
    [[nodiscard]] void* stack_top() { return this; }
    [[nodiscard]] pid_t tid() const { return tid_; }

    [[nodiscard]] Thread& current() const { return *current_; }
    void switch_to(Thread& thread);

    /// In the signal handler: keeps a signal for the kernel. Returns the mask to go on with.
    std::uint64_t receive(const siginfo_t& info);
    [[nodiscard]] bool has_mail() const { return has_mail_; }
    /// Calls `take(info)` for each signal that was received, and lets the next ones come.
    template <typename Take>
    void collect(Take take) {
        current_->signal_waits = 0;
        has_mail_ = false;
        for (; collected_ != received_; ++collected_) take(inbox_[collected_ % inbox_.size()]);
        set_host_mask(0);
    }

    /// Makes a call that this task is blocked in return, from another task of the process.
    void kick() const;
    /// Has Linux do so after `time`; 0 cancels that.
    void kick_after(std::int64_t time);
    /// From now on the task gets a signal after each `period` of its CPU time. False if Linux
    /// gives no timer.
    bool start_ticks(std::int64_t period);
    static bool is_tick(const siginfo_t& info);
    /// Frees what those have needed, for a task that ends before its process.
    void close_timers();

    /// From now on each system call of this task raises SIGSYS instead, while `selector` is set.
    /// False if Linux cannot do that.
    bool dispatch_calls();
    char& selector() { return selector_; }

private:
    Thread* current_ = nullptr;
    pid_t tid_ = 0;
    std::optional<int> kick_timer_;
    std::optional<int> tick_timer_;
    bool dispatches_ = false;
    char selector_ = 0;
    std::atomic<bool> has_mail_ = false;
    std::atomic<std::uint32_t> received_ = 0;
    std::uint32_t collected_ = 0;
    std::array<siginfo_t, 16> inbox_{};
};

}  // namespace branchfuzz::runtime
