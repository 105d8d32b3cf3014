#pragma once

#include <array>
#include <optional>

#include "tracer/runtime/kernel/threads/host_task.h"

namespace branchfuzz::runtime {

class Kernel;

constexpr int kLastSignal = 64;
constexpr Address kDefaultAction = 0;
constexpr Address kIgnoreAction = 1;

/// Linux's form of a sigaction.
struct SignalAction {
    Address handler;
    std::uint64_t flags;
    Address restorer;
    std::uint64_t mask;
};

/// A process's signal actions, and the signals that wait for it and its threads. Plain data.
///
/// Linux hands every signal to the runtime at once, unless the guest ignores it. Masks, queues and
/// signals between threads exist only here. A signal to the process goes to its first thread that
/// does not block it.
class Signals {
public:
    /// Takes over the actions and the mask that the process was started with.
    void adopt_from_linux(Kernel& kernel, Thread& thread);
    /// The same after an execve in place, from the old program's state and its thread's id.
    void adopt_from(Kernel& kernel, const Signals& old, pid_t old_tid);
    /// Gives Linux the mask and the waiting signals, for an execve to keep.
    void leave_to_linux(const Thread& thread);

    [[nodiscard]] const SignalAction& action(int signal) const { return actions_[signal]; }
    void set_action(Kernel& kernel, int signal, const SignalAction& action);
    /// Gives Linux the action that stands for the guest's.
    void install(Kernel& kernel, int signal) const;
    /// Does so for each that Linux has as `other` would have it, and not as this would.
    void install_differences(Kernel& kernel, const Signals& other) const;

    void set_mask(Kernel& kernel, Thread& thread, std::uint64_t blocked);
    /// For a call that has a mask of its own, and the way back.
    void set_call_mask(Kernel& kernel, Thread& thread, std::uint64_t blocked);
    void restore_mask(Kernel& kernel, Thread& thread);

    /// To thread `tid`, or to the process if that is 0. Returns 0 or a negative errno.
    long send(Kernel& kernel, const siginfo_t& info, pid_t tid);

    /// Whether the thread is to run a handler, or take a default action, before anything else.
    [[nodiscard]] bool has_signal_for(Kernel& kernel, const Thread& thread) const {
        return thread.signals.fault || (!pending_.empty() && next_for(kernel, thread) != nullptr);
    }
    /// The same, or its call waits for one that is there.
    [[nodiscard]] bool ends_wait_of(Kernel& kernel, const Thread& thread) const;
    /// Whether that signal lets the call that it interrupts go on.
    [[nodiscard]] bool restarts_calls(Kernel& kernel, const Thread& thread) const;
    /// Removes that signal, which must be there.
    siginfo_t take_next(Kernel& kernel, Thread& thread);
    /// Removes the first of `wanted` that waits for the thread or the process.
    std::optional<siginfo_t> take_one_of(Kernel& kernel, const Thread& thread,
                                         std::uint64_t wanted);
    /// Those that wait for thread `tid`, or for the process if that is 0.
    [[nodiscard]] std::uint64_t pending_for(pid_t tid) const;
    /// Null if no signal of that POSIX timer waits.
    siginfo_t* find_from_timer(int timer);
    /// The thread has ended.
    void forget_thread(Kernel& kernel, const Thread& thread);
    /// For a new process.
    void drop_pending() { pending_.clear(); }

    /// A signalfd is a tick file, kept readable while one of its signals waits.
    struct File {
        int object;
        std::uint64_t mask;
        bool is_readable;
    };
    File* find_file(int object);
    /// Adds it if it is new. False if there is no room.
    bool set_file(Kernel& kernel, int object, std::uint64_t mask);
    void remove_file(int object);

private:
    struct Pending {
        pid_t tid;
        siginfo_t info;
    };

    [[nodiscard]] bool ignores(int signal) const;
    static Thread* taker_of(Kernel& kernel, const Pending& pending);
    [[nodiscard]] const Pending* next_for(Kernel& kernel, const Thread& thread) const;
    template <typename Predicate>
    const Pending* first(Predicate is_wanted) const;
    siginfo_t take(Kernel& kernel, const Pending& pending);
    void renew_files(Kernel& kernel);
    void settle(Kernel& kernel);

    std::array<SignalAction, kLastSignal + 1> actions_{};
    Table<File, 64> files_;
    Table<Pending, 4096> pending_;
};

/// Ends or stops the process by a signal's default action. Returns only if that is not to end it.
void take_default_action(int signal);

}  // namespace branchfuzz::runtime
