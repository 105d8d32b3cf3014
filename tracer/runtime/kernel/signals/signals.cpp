#include "tracer/runtime/kernel/signals/signals.h"

#include "tracer/runtime/kernel/descriptors/tick_file.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::uint64_t kUnblockable = signal_bit(SIGKILL) | signal_bit(SIGSTOP);
constexpr std::uint64_t kIgnoredByDefault =
    signal_bit(SIGCHLD) | signal_bit(SIGCONT) | signal_bit(SIGURG) | signal_bit(SIGWINCH);
constexpr int kFirstQueued = 32;

void set_host_action(int signal, const SignalAction& action) {
    sys(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
}

/// All of an action that Linux has to know.
struct HostView {
    HostView(int signal, const SignalAction& action)
        : is_ignored(action.handler == kIgnoreAction && signal != HostTask::kKickSignal &&
                     signal != HostTask::kTickSignal && !abi::is_crash_signal(signal)),
          flags(signal == SIGCHLD ? action.flags & (SA_NOCLDSTOP | SA_NOCLDWAIT) : 0) {}
    bool operator==(const HostView&) const = default;

    bool is_ignored;
    std::uint64_t flags;
};

bool blocks(const Thread& thread, int signal) {
    return (thread.signals.blocked & signal_bit(signal)) != 0;
}

bool awaits(const Thread& thread, int signal) {
    return (thread.wait.wanted_signals & signal_bit(signal)) != 0;
}

}  // namespace

void take_default_action(int signal) {
    const std::uint64_t bit = signal_bit(signal);
    set_host_action(signal, {});
    sys(SYS_tkill, sys(SYS_gettid), signal);
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, nullptr, sizeof bit);
}

void Signals::adopt_from_linux(Kernel& kernel, Thread& thread) {
    const std::uint64_t all = ~std::uint64_t{0};
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, &thread.signals.blocked, sizeof all);
    for (int signal = 1; signal <= kLastSignal; ++signal) {
        sys(SYS_rt_sigaction, signal, nullptr, &actions_[signal], sizeof all);
        install(kernel, signal);
    }
    set_host_mask(0);
}

void Signals::adopt_from(Kernel& kernel, const Signals& old, pid_t old_tid) {
    for (int signal = 1; signal <= kLastSignal; ++signal) {
        if (old.actions_[signal].handler == kIgnoreAction) actions_[signal] = {kIgnoreAction};
    }
    install_differences(kernel, old);
    for (const Pending& pending : old.pending_) {
        if (pending.tid == 0 || pending.tid == old_tid)
            send(kernel, pending.info, pending.tid != 0 ? kernel.facts().id : 0);
    }
}

void Signals::leave_to_linux(const Thread& thread) {
    set_host_mask(thread.signals.blocked);
    for (int signal = 1; signal <= kLastSignal; ++signal) {
        if (actions_[signal].handler == kIgnoreAction) set_host_action(signal, {kIgnoreAction});
    }
    for (const Pending& pending : pending_) {
        const int signal = pending.info.si_signo;
        if ((pending.tid == 0 || pending.tid == thread.tid) && blocks(thread, signal))
            sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), thread.host->tid(), signal, &pending.info);
    }
    pending_.clear();
}

void Signals::set_action(Kernel& kernel, int signal, const SignalAction& action) {
    const HostView before(signal, actions_[signal]);
    actions_[signal] = action;
    actions_[signal].mask &= ~kUnblockable;
    if (HostView(signal, action) != before) install(kernel, signal);
    if (!ignores(signal) || pending_.empty()) return;
    pending_.erase_if([&](const Pending& pending) { return pending.info.si_signo == signal; });
    settle(kernel);
}

void Signals::install(Kernel& kernel, int signal) const {
    constexpr std::uint64_t kHasRestorer = 0x04000000;
    if (!kernel.has_process()) return;
    const HostView view(signal, actions_[signal]);
    // With SA_RESTART the handler can tell the calls that may be restarted from those that may not.
    set_host_action(
        signal,
        {.handler = view.is_ignored ? kIgnoreAction : abi::to_word(kernel.cpu().signal_handler()),
         .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART | kHasRestorer | view.flags,
         .restorer = abi::to_word(&return_from_signal),
         .mask = ~std::uint64_t{0}});
}

void Signals::install_differences(Kernel& kernel, const Signals& other) const {
    if (std::memcmp(&actions_, &other.actions_, sizeof actions_) == 0) return;
    for (int signal = 1; signal <= kLastSignal; ++signal) {
        if (HostView(signal, actions_[signal]) != HostView(signal, other.actions_[signal]))
            install(kernel, signal);
    }
}

void Signals::set_mask(Kernel& kernel, Thread& thread, std::uint64_t blocked) {
    thread.signals.blocked = blocked & ~kUnblockable;
    if (!pending_.empty()) settle(kernel);
}

void Signals::set_call_mask(Kernel& kernel, Thread& thread, std::uint64_t blocked) {
    thread.signals.saved_mask = thread.signals.blocked;
    set_mask(kernel, thread, blocked);
}

void Signals::restore_mask(Kernel& kernel, Thread& thread) {
    set_mask(kernel, thread,
             std::exchange(thread.signals.saved_mask, {}).value_or(thread.signals.blocked));
}

long Signals::send(Kernel& kernel, const siginfo_t& info, pid_t tid) {
    const int signal = info.si_signo;
    if (signal < kFirstQueued && (pending_for(tid) & signal_bit(signal)) != 0) return 0;
    if (tid != 0 && kernel.scheduler().find(tid) == nullptr) return -ESRCH;
    if (pending_.is_full()) return -EAGAIN;
    Thread* const taker = taker_of(kernel, pending_.add({tid, info}));
    // Linux ends a process at once, so the sender must not get to finish first.
    const bool is_fatal = actions_[signal].handler == kDefaultAction && !ignores(signal);
    if (is_fatal && taker != nullptr && taker != &Thread::current() &&
        !kernel.scheduler().is_alone())
        kernel.scheduler().yield(Thread::current(), taker);
    renew_files(kernel);
    settle(kernel);
    return 0;
}

bool Signals::ends_wait_of(Kernel& kernel, const Thread& thread) const {
    return has_signal_for(kernel, thread) ||
           (!pending_.empty() &&
            ((pending_for(0) | pending_for(thread.tid)) & thread.wait.wanted_signals) != 0);
}

bool Signals::restarts_calls(Kernel& kernel, const Thread& thread) const {
    const Pending* const next = next_for(kernel, thread);
    if (next == nullptr) return true;
    const SignalAction& action = actions_[next->info.si_signo];
    return action.handler <= kIgnoreAction || (action.flags & SA_RESTART) != 0;
}

siginfo_t Signals::take_next(Kernel& kernel, Thread& thread) {
    const Pending* const next = next_for(kernel, thread);
    CHECK(next != nullptr);
    return take(kernel, *next);
}

std::optional<siginfo_t> Signals::take_one_of(Kernel& kernel, const Thread& thread,
                                              std::uint64_t wanted) {
    const Pending* const next = first([&](const Pending& pending) {
        return (pending.tid == 0 || pending.tid == thread.tid) &&
               (wanted & ~kUnblockable & signal_bit(pending.info.si_signo)) != 0;
    });
    return next != nullptr ? std::optional(take(kernel, *next)) : std::nullopt;
}

std::uint64_t Signals::pending_for(pid_t tid) const {
    std::uint64_t set = 0;
    for (const Pending& pending : pending_)
        set |= pending.tid == tid ? signal_bit(pending.info.si_signo) : 0;
    return set;
}

siginfo_t* Signals::find_from_timer(int timer) {
    Pending* const found = pending_.find([&](const Pending& pending) {
        return pending.info.si_code == SI_TIMER && pending.info.si_timerid == timer;
    });
    return found != nullptr ? &found->info : nullptr;
}

void Signals::forget_thread(Kernel& kernel, const Thread& thread) {
    if (pending_.empty()) return;
    pending_.erase_if([&](const Pending& pending) { return pending.tid == thread.tid; });
    settle(kernel);
}

Signals::File* Signals::find_file(int object) {
    return files_.find([&](const File& file) { return file.object == object; });
}

bool Signals::set_file(Kernel& kernel, int object, std::uint64_t mask) {
    File* file = find_file(object);
    if (file == nullptr && files_.is_full()) return false;
    if (file != nullptr) renew_files(kernel);
    if (file == nullptr) file = &files_.add({object, 0, false});
    file->mask = mask & ~kUnblockable;
    settle(kernel);
    return true;
}

void Signals::remove_file(int object) {
    if (File* const file = find_file(object)) files_.erase(file);
}

bool Signals::ignores(int signal) const {
    const Address handler = actions_[signal].handler;
    return handler == kIgnoreAction ||
           (handler == kDefaultAction && (kIgnoredByDefault & signal_bit(signal)) != 0);
}

/// Null while no thread can take it.
Thread* Signals::taker_of(Kernel& kernel, const Pending& pending) {
    const int signal = pending.info.si_signo;
    for (Thread* thread : kernel.scheduler().threads()) {
        const bool is_addressed = pending.tid == 0 || pending.tid == thread->tid;
        if (is_addressed && (!blocks(*thread, signal) || awaits(*thread, signal))) return thread;
    }
    return nullptr;
}

const Signals::Pending* Signals::next_for(Kernel& kernel, const Thread& thread) const {
    return first([&](const Pending& pending) {
        const int signal = pending.info.si_signo;
        return !blocks(thread, signal) && !awaits(thread, signal) &&
               taker_of(kernel, pending) == &thread;
    });
}

/// In Linux's order: a thread's own before the process's, then by number, then by age.
template <typename Predicate>
const Signals::Pending* Signals::first(Predicate is_wanted) const {
    const auto rank = [](const Pending& pending) {
        return std::pair(pending.tid == 0, pending.info.si_signo);
    };
    const Pending* best = nullptr;
    for (const Pending& pending : pending_) {
        if ((best == nullptr || rank(pending) < rank(*best)) && is_wanted(pending)) best = &pending;
    }
    return best;
}

siginfo_t Signals::take(Kernel& kernel, const Pending& pending) {
    const siginfo_t info = pending.info;
    pending_.erase(&pending_[&pending - pending_.begin()]);
    settle(kernel);
    return info;
}

/// Makes a new event for each poll set that looks for edges.
void Signals::renew_files(Kernel& kernel) {
    for (const File& file : files_) {
        if (file.is_readable)
            tick_file::add(kernel.descriptors().find(Descriptor::Kind::signals, file.object), 1);
    }
}

/// After any change to the waiting signals, or to who can take them.
void Signals::settle(Kernel& kernel) {
    pending_.erase_if([&](const Pending& pending) {
        if (!ignores(pending.info.si_signo)) return false;
        const Thread* const taker = taker_of(kernel, pending);
        return taker != nullptr && !awaits(*taker, pending.info.si_signo);
    });
    std::uint64_t waiting = 0;
    for (const Pending& pending : pending_) waiting |= signal_bit(pending.info.si_signo);
    for (File& file : files_) {
        const bool is_readable = (file.mask & waiting) != 0;
        if (std::exchange(file.is_readable, is_readable) == is_readable) continue;
        const int fd = kernel.descriptors().find(Descriptor::Kind::signals, file.object);
        is_readable ? tick_file::add(fd, 1) : tick_file::clear(fd);
    }
    kernel.scheduler().note_event();
    if (waiting != 0) kernel.scheduler().alert_others(Thread::current());
}

}  // namespace branchfuzz::runtime
