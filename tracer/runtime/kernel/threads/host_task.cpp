#include "tracer/runtime/kernel/threads/host_task.h"

#include <immintrin.h>
#include <sys/prctl.h>

namespace branchfuzz::runtime {
namespace {

/// Tells a kick or a tick from the same signal sent by the guest.
constexpr int kKickValue = 0x6b69636b;

bool is_own(const siginfo_t& info, int signal) {
    return info.si_signo == signal && info.si_code < 0 && info.si_int == kKickValue;
}

std::optional<int> make_timer(clockid_t clock, int signal, pid_t task) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = signal;
    event.sigev_value.sival_int = kKickValue;
    event._sigev_un._tid = task;
    int timer = 0;
    return sys(SYS_timer_create, clock, &event, &timer) == 0 ? std::optional(timer) : std::nullopt;
}

}  // namespace

void set_host_mask(std::uint64_t blocked) {
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, nullptr, sizeof blocked);
}

void HostTask::attach(Thread& thread) {
    current_ = &thread;
    thread.host = this;
    thread.signal_waits = 0;
    _writegsbase_u64(abi::to_word(&thread));
    tid_ = static_cast<pid_t>(sys(SYS_gettid));
    kick_timer_.reset();
    tick_timer_.reset();
    dispatches_ = false;
    selector_ = 0;
    has_mail_ = false;
    collected_ = received_;
    const stack_t stack{reinterpret_cast<std::uint8_t*>(this) - kStacksSize, 0, kSignalStackSize};
    sys(SYS_sigaltstack, &stack, nullptr);
}

void HostTask::switch_to(Thread& thread) {
    current_ = &thread;
    thread.signal_waits = 0;
    _writegsbase_u64(abi::to_word(&thread));
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (has_mail_) thread.signal_waits = 1;
    thread.spare.write();
}

std::uint64_t HostTask::receive(const siginfo_t& info) {
    if (!is_own(info, kKickSignal) && received_ - collected_ < inbox_.size()) {
        inbox_[received_ % inbox_.size()] = info;
        ++received_;
    }
    has_mail_ = true;
    return ~kCpuSignals;
}

void HostTask::kick() const {
    siginfo_t info{};
    info.si_signo = kKickSignal;
    info.si_code = SI_QUEUE;
    info.si_int = kKickValue;
    sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), tid_, kKickSignal, &info);
}

void HostTask::kick_after(std::int64_t time) {
    if (!kick_timer_) kick_timer_ = make_timer(CLOCK_MONOTONIC, kKickSignal, tid_);
    const itimerspec setting{{}, abi::to_timespec(time)};
    if (kick_timer_) sys(SYS_timer_settime, *kick_timer_, 0, &setting, nullptr);
}

bool HostTask::start_ticks(std::int64_t period) {
    if (tick_timer_) return true;
    tick_timer_ = make_timer(CLOCK_THREAD_CPUTIME_ID, kTickSignal, tid_);
    const itimerspec setting{abi::to_timespec(period), abi::to_timespec(period)};
    return tick_timer_ && sys(SYS_timer_settime, *tick_timer_, 0, &setting, nullptr) == 0;
}

bool HostTask::is_tick(const siginfo_t& info) {
    return is_own(info, kTickSignal);
}

void HostTask::close_timers() {
    for (std::optional<int>* timer : {&kick_timer_, &tick_timer_}) {
        if (const std::optional<int> open = std::exchange(*timer, {})) sys(SYS_timer_delete, *open);
    }
}

bool HostTask::dispatch_calls() {
    dispatches_ = dispatches_ || sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, 0,
                                     0, &selector_) == 0;
    return dispatches_;
}

}  // namespace branchfuzz::runtime
