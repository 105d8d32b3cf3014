#include "tracer/runtime/guest/clock.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include <cerrno>

namespace branchfuzz::runtime {

struct Clock::Timeout {
    enum class Form : std::uint8_t { timespec, timeval, milliseconds, seconds };

    std::size_t argument;
    Form form;
    bool absolute = false;
    /// The call arms a timer and returns. Its argument points to an interval, and then the value.
    bool timer = false;
};

namespace {

using abi::kMillisecond;
using abi::kSecond;
using Timeout = Clock::Timeout;
using Form = Timeout::Form;

constexpr std::int64_t kMicrosecond = 1000;
constexpr std::int64_t kStartUptime = 1000 * kSecond;
/// Timeouts from here on mean "never", and would overflow.
constexpr std::int64_t kNeverInSeconds = 4'000'000'000;

std::optional<Timeout> futex_timeout(std::uint64_t operation) {
    switch (operation & FUTEX_CMD_MASK) {
        case FUTEX_WAIT: return Timeout{3, Form::timespec};
        case FUTEX_WAIT_BITSET:
        case FUTEX_WAIT_REQUEUE_PI:
        case FUTEX_LOCK_PI:
        case FUTEX_LOCK_PI2: return Timeout{3, Form::timespec, true};
        default: return std::nullopt;
    }
}

std::optional<Timeout> timeout_of(const Syscall& call) {
    const bool flagged_absolute = (call.args[1] & TIMER_ABSTIME) != 0;
    switch (call.number) {
        case SYS_nanosleep: return Timeout{0, Form::timespec};
        case SYS_clock_nanosleep: return Timeout{2, Form::timespec, flagged_absolute};
        case SYS_poll: return Timeout{2, Form::milliseconds};
        case SYS_epoll_wait:
        case SYS_epoll_pwait: return Timeout{3, Form::milliseconds};
        case SYS_ppoll:
        case SYS_rt_sigtimedwait: return Timeout{2, Form::timespec};
        case SYS_epoll_pwait2:
        case SYS_semtimedop: return Timeout{3, Form::timespec};
        case SYS_select: return Timeout{4, Form::timeval};
        case SYS_pselect6: return Timeout{4, Form::timespec};
        case SYS_futex: return futex_timeout(call.args[1]);
        case SYS_futex_waitv: return Timeout{3, Form::timespec, true};
        case SYS_mq_timedsend:
        case SYS_mq_timedreceive: return Timeout{4, Form::timespec, true};
        case SYS_alarm: return Timeout{0, Form::seconds, false, true};
        case SYS_setitimer: return Timeout{1, Form::timeval, false, true};
        case SYS_timer_settime:
        case SYS_timerfd_settime: return Timeout{2, Form::timespec, flagged_absolute, true};
        default: return std::nullopt;
    }
}

/// The timeout in nanoseconds, or 0 if there is none that the clocks need to know of.
/// `times` gets the guest's structs.
std::int64_t read_timeout(const Syscall& call, const Timeout& timeout,
                          std::array<timespec, 2>& times) {
    const std::uint64_t argument = call.args[timeout.argument];
    const std::int64_t number = std::max(static_cast<int>(argument), 0);
    if (timeout.form == Form::milliseconds) return number * kMillisecond;
    if (timeout.form == Form::seconds) return number * kSecond;

    const std::size_t count = timeout.timer ? 2 : 1;
    if (argument == 0 || !read_guest(argument, times.data(), count * sizeof(timespec))) return 0;
    const timespec& value = times[count - 1];
    if (value.tv_sec < 0 || value.tv_sec >= kNeverInSeconds) return 0;
    if (value.tv_nsec < 0 || value.tv_nsec >= kSecond) return 0;
    return (value.tv_sec * kSecond) +
           (value.tv_nsec * (timeout.form == Form::timeval ? kMicrosecond : 1));
}

template <typename T>
long reply(Address to, const T& value, long result = 0) {
    return to == 0 || write_guest(to, value) ? result : -EFAULT;
}

}  // namespace

std::optional<long> Clock::handle(Syscall call) {
    if (const auto timeout = timeout_of(call)) return wait(call, *timeout);
    return handle_reading(call);
}

std::uint64_t Clock::read_ticks() {
    constexpr std::uint64_t kTicksPerNanosecond = 3;
    return (kStartUptime + read()) * kTicksPerNanosecond;
}

std::int64_t Clock::start_of(clockid_t clock) const {
    switch (clock) {
        case CLOCK_REALTIME:
        case CLOCK_REALTIME_COARSE:
        case CLOCK_REALTIME_ALARM:
        case CLOCK_TAI: return start_date_;
        case CLOCK_MONOTONIC:
        case CLOCK_MONOTONIC_RAW:
        case CLOCK_MONOTONIC_COARSE:
        case CLOCK_BOOTTIME:
        case CLOCK_BOOTTIME_ALARM: return kStartUptime;
        default: return 0;
    }
}

std::int64_t Clock::read() {
    if (const std::int64_t alarm = state_.first_alarm; alarm != 0) {
        if (const std::int64_t real = abi::now(); real >= alarm) advance_to(real + state_.lead);
    }
    // A program that reads the clock often is working for a set time, and must get to its end.
    constexpr std::int64_t kLongestStep = 100;
    const std::int64_t elapsed = state_.elapsed +=
        kMicrosecond * std::min(1 + (state_.readings++ / 32), kLongestStep);
    file_dates_.note_time(elapsed);
    return elapsed;
}

std::optional<long> Clock::handle_reading(const Syscall& call) {
    const auto& args = call.args;
    switch (call.number) {
        case SYS_clock_gettime: {
            const auto clock = static_cast<clockid_t>(args[0]);
            if (clock > CLOCK_TAI) return -EINVAL;
            return write_guest(args[1], abi::to_timespec(start_of(clock) + read())) ? 0 : -EFAULT;
        }
        case SYS_gettimeofday: {
            const timespec now = abi::to_timespec(start_date_ + read());
            reply(args[1], std::uint64_t{0});  // The time zone.
            return reply(args[0], timeval{now.tv_sec, now.tv_nsec / kMicrosecond});
        }
        case SYS_time: {
            const long seconds = (start_date_ + read()) / kSecond;
            return reply(args[0], seconds, seconds);
        }
        case SYS_times: {
            constexpr std::int64_t kTick = 10 * kMillisecond;
            const std::int64_t ticks = read() / kTick;
            return reply(args[0], tms{ticks, 0, 0, 0}, (kStartUptime / kTick) + ticks);
        }
        case SYS_getrusage: {
            const timespec used = abi::to_timespec(read());
            rusage usage{};
            usage.ru_utime = {used.tv_sec, used.tv_nsec / kMicrosecond};
            return reply(args[1], usage);
        }
        default: return std::nullopt;
    }
}

long Clock::wait(Syscall call, const Timeout& timeout) {
    std::array<timespec, 2> times{};
    std::int64_t duration = read_timeout(call, timeout, times);
    if (duration == 0) return guest_syscall(&call);

    const std::int64_t start = read();
    if (timeout.absolute) {
        // A timer's clock is not among the arguments, but only a date is this large.
        const clockid_t clock = duration >= start_date_ / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
        duration = std::max<std::int64_t>(duration - start_of(clock) - start, 0);
        times[timeout.timer ? 1 : 0] = abi::to_timespec(abi::now(clock) + duration);
        call.args[timeout.argument] = abi::to_word(times.data());
    }

    const std::int64_t real_start = abi::now();
    if (timeout.timer) {
        const std::int64_t alarm = state_.first_alarm;
        const std::int64_t lead = start - real_start;
        state_.lead = alarm == 0 ? lead : std::max(state_.lead.load(), lead);
        state_.first_alarm =
            alarm == 0 ? real_start + duration : std::min(alarm, real_start + duration);
        return guest_syscall(&call);
    }
    const long result = guest_syscall(&call);
    // A wait that ends early counts too, but not one so short that it was only the scheduler's
    // doing.
    constexpr std::int64_t kShortestCounted = 10 * kMillisecond;
    const std::int64_t waited = abi::now() - real_start;
    if (waited >= duration || waited >= kShortestCounted)
        advance_to(start + std::min(waited, duration));
    return result;
}

void Clock::advance_to(std::int64_t elapsed) {
    std::int64_t seen = state_.elapsed;
    while (seen < elapsed && !state_.elapsed.compare_exchange_weak(seen, elapsed)) {
    }
    file_dates_.note_time(elapsed);
}

}  // namespace branchfuzz::runtime
