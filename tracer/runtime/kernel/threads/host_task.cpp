#include "tracer/runtime/kernel/threads/host_task.h"

#include <immintrin.h>

namespace branchfuzz::runtime {
namespace {

/// Tells a kick from the same signal sent by the guest.
constexpr int kKickValue = 0x6b69636b;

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
    timer_.reset();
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
    const bool is_kick =
        info.si_signo == kKickSignal && info.si_code < 0 && info.si_int == kKickValue;
    if (!is_kick && received_ - collected_ < inbox_.size()) {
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

void HostTask::close_timer() {
    if (timer_) sys(SYS_timer_delete, *timer_);
    timer_.reset();
}

void HostTask::kick_after(std::int64_t time) {
    if (!timer_) {
        sigevent event{};
        event.sigev_notify = SIGEV_THREAD_ID;
        event.sigev_signo = kKickSignal;
        event.sigev_value.sival_int = kKickValue;
        event._sigev_un._tid = tid_;
        int timer = 0;
        if (sys(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) return;
        timer_ = timer;
    }
    const itimerspec setting{{}, abi::to_timespec(time)};
    sys(SYS_timer_settime, *timer_, 0, &setting, nullptr);
}

}  // namespace branchfuzz::runtime
