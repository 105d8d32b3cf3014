#include "tracer/runtime/kernel/time/timer_calls.h"

#include <sys/timerfd.h>

#include "tracer/runtime/kernel/descriptors/descriptor_calls.h"
#include "tracer/runtime/kernel/descriptors/tick_file.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/time/time_calls.h"

namespace branchfuzz::runtime::time {
namespace {

using Kind = Timer::Kind;

itimerval describe_interval(Kernel& kernel, const Timer& timer) {
    constexpr std::int64_t kRoundingUp = 999;
    return {to_timeval(timer.interval), to_timeval(Timers::time_left(kernel, timer) + kRoundingUp)};
}

itimerspec describe(Kernel& kernel, const Timer& timer) {
    return {abi::to_timespec(timer.interval), abi::to_timespec(Timers::time_left(kernel, timer))};
}

/// The timer that the first argument names. If there is none, `error` says why.
Timer* timer_in(Call& call, long& error) {
    error = -EINVAL;
    if (call.row.arguments[0].role == Argument::Role::other)
        return call.kernel.timers().find(Kind::posix, call.number_at(0));
    const Descriptor& descriptor = call.kernel.descriptors().examine(call.fd());
    if (descriptor.kind == Descriptor::Kind::closed) error = -EBADF;
    return descriptor.kind == Descriptor::Kind::timer
               ? call.kernel.timers().find(Kind::file, descriptor.object)
               : nullptr;
}

long read_notification(Call& call, Timer& timer) {
    sigevent event{};
    if (!read_guest(call.args[1], event)) return -EFAULT;
    timer.value = event.sigev_value;
    timer.signal = event.sigev_notify == SIGEV_NONE ? 0 : event.sigev_signo;
    if (event.sigev_notify == SIGEV_NONE) return 0;
    if (event.sigev_notify == SIGEV_THREAD_ID) {
        timer.thread = event._sigev_un._tid;
        if (call.kernel.scheduler().find(timer.thread) == nullptr) return -EINVAL;
    } else if (event.sigev_notify != SIGEV_SIGNAL && event.sigev_notify != SIGEV_THREAD) {
        return -EINVAL;
    }
    return timer.signal >= 1 && timer.signal <= kLastSignal ? 0 : -EINVAL;
}

}  // namespace

Timer* interval_timer(Kernel& kernel, int which) {
    constexpr std::array kSignals{SIGALRM, SIGVTALRM, SIGPROF};
    if (static_cast<std::size_t>(which) >= kSignals.size()) return nullptr;
    if (Timer* const timer = kernel.timers().find(Kind::interval, which)) return timer;
    return kernel.timers().add({Kind::interval, which,
                                which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID,
                                kSignals[which]});
}

void set_relative(Kernel& kernel, Timer& timer, std::int64_t time, std::int64_t interval) {
    kernel.timers().set(kernel, timer,
                        time == 0 ? 0 : time_on(kernel, timer.clock).value_or(0) + time, interval);
}

long alarm(Call& call) {
    Timer* const timer = interval_timer(call.kernel, ITIMER_REAL);
    if (timer == nullptr) return 0;
    const std::int64_t left = Timers::time_left(call.kernel, *timer);
    set_relative(call.kernel, *timer, static_cast<unsigned>(call.args[0]) * abi::kSecond, 0);
    return left == 0 ? 0 : std::max<long>((left + (abi::kSecond / 2)) / abi::kSecond, 1);
}

long setitimer(Call& call) {
    itimerval setting{};
    if (call.args[1] != 0 && !read_guest(call.args[1], setting)) return -EFAULT;
    const auto value = to_nanoseconds(setting.it_value);
    const auto interval = to_nanoseconds(setting.it_interval);
    Timer* const timer = interval_timer(call.kernel, call.number_at(0));
    if (timer == nullptr || !value || !interval) return -EINVAL;
    const itimerval previous = describe_interval(call.kernel, *timer);
    set_relative(call.kernel, *timer, *value,
                 *value == 0 && timer->id == ITIMER_REAL ? 0 : *interval);
    return reply(call.args[2], previous);
}

long getitimer(Call& call) {
    const Timer* const timer = interval_timer(call.kernel, call.number_at(0));
    return timer != nullptr ? answer(call.args[1], describe_interval(call.kernel, *timer))
                            : -EINVAL;
}

long timer_create(Call& call) {
    Timer timer{Kind::posix, call.kernel.timers().next_id(),
                pin_clock(call.thread, call.number_at(0)), SIGALRM};
    timer.value.sival_int = timer.id;
    if (const long result = call.args[1] != 0 ? read_notification(call, timer) : 0; result != 0)
        return result;
    if (!time_on(call.kernel, timer.clock)) return -EINVAL;
    if (!write_guest(call.args[2], timer.id)) return -EFAULT;
    return call.kernel.timers().add(timer) != nullptr ? 0 : -EAGAIN;
}

long timer_delete(Call& call) {
    long error = 0;
    Timer* const timer = timer_in(call, error);
    if (timer == nullptr) return error;
    call.kernel.timers().remove(*timer);
    return 0;
}

long timer_getoverrun(Call& call) {
    long error = 0;
    const Timer* const timer = timer_in(call, error);
    return timer != nullptr ? timer->overrun : error;
}

long timerfd_create(Call& call) {
    Kernel& kernel = call.kernel;
    const clockid_t clock = call.number_at(0);
    const int flags = call.number_at(1);
    const bool has_timers =
        clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME;
    if (!has_timers || (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK)) != 0) return -EINVAL;
    const int id = kernel.descriptors().next_object();
    Timer* const timer = kernel.timers().add({Kind::file, id, clock});
    if (timer == nullptr) return -ENOMEM;
    const long fd = tick_file::make(flags);
    if (fd < 0) kernel.timers().remove(*timer);
    return descriptors::note_new(kernel, fd, Descriptor::Kind::timer, id);
}

long set_timer(Call& call) {
    Kernel& kernel = call.kernel;
    const bool is_file = call.number == SYS_timerfd_settime;
    itimerspec setting{};
    if (!read_guest(call.args[2], setting))
        return call.args[2] == 0 && !is_file ? -EINVAL : -EFAULT;
    const auto value = to_nanoseconds(setting.it_value);
    const auto interval = to_nanoseconds(setting.it_interval);
    const bool has_bad_flags =
        is_file && (call.number_at(1) & ~(TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)) != 0;
    if (!value || !interval || has_bad_flags) return -EINVAL;
    long error = 0;
    Timer* const timer = timer_in(call, error);
    if (timer == nullptr) return error;

    const itimerspec previous = describe(kernel, *timer);
    if (is_file) tick_file::clear(call.fd());
    if ((call.args[1] & TIMER_ABSTIME) != 0) {
        kernel.timers().set(kernel, *timer, *value, *interval);
    } else {
        set_relative(kernel, *timer, *value, *interval);
    }
    return reply(call.args[3], previous);
}

long get_timer(Call& call) {
    long error = 0;
    const Timer* const timer = timer_in(call, error);
    return timer != nullptr ? answer(call.args[1], describe(call.kernel, *timer)) : error;
}

}  // namespace branchfuzz::runtime::time
