#include "tracer/runtime/kernel/time/time_calls.h"

#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime::time {
namespace {

using abi::kSecond;

constexpr std::int64_t kMicrosecond = 1000;

// A negative clock id holds a process or thread id above these bits.
constexpr int kIdShift = 3;
constexpr int kOfThread = 4;
constexpr int kExactCpuTime = 2;

/// A reading takes time. Counting loops slows a program, so a coarse reading starts that only when
/// there have been many: the program is then working for a set time, and must get to its end.
void note_reading(Kernel& kernel, Thread& thread, bool is_fine) {
    constexpr std::int64_t kManyReadings = 64;
    constexpr std::int64_t kReadingsPerStep = 4096;
    constexpr std::int64_t kLongestStep = 20;
    const std::int64_t readings = kernel.clock().count_reading();
    if (is_fine || readings > kManyReadings) kernel.scheduler().start_counting(kernel);
    kernel.scheduler().charge(
        kernel, thread, kMicrosecond * std::min(1 + (readings / kReadingsPerStep), kLongestStep));
}

long sleep_until_deadline(Call& call, Address remainder) {
    if (is_past_deadline(call)) {
        // A sleep of no length is a way to yield.
        if (!call.thread.wait.is_retry) call.kernel.scheduler().yield(call.thread);
        return 0;
    }
    const long result = wait_for(call, Wait::For::nothing, -EINTR);
    return result == kBlocked ? result
                              : reply(remainder, abi::to_timespec(time_left(call)), result);
}

}  // namespace

bool counts_cpu_time(clockid_t clock) {
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

clockid_t pin_clock(const Thread& thread, clockid_t clock) {
    const bool is_own = clock == CLOCK_THREAD_CPUTIME_ID ||
                        (clock < 0 && (clock & kOfThread) != 0 && ~(clock >> kIdShift) == 0);
    return is_own ? (~thread.tid << kIdShift) | kOfThread | kExactCpuTime : clock;
}

std::optional<std::int64_t> time_on(Kernel& kernel, clockid_t clock) {
    constexpr clockid_t kRemovedClock = 10;
    if (clock > CLOCK_TAI || clock == kRemovedClock) return std::nullopt;
    if (!counts_cpu_time(clock)) return kernel.clock().time_on(clock);
    const pid_t id = clock < 0 ? ~(clock >> kIdShift) : 0;
    if (clock < 0 && (clock & kOfThread) != 0) {
        const Thread* const thread = kernel.scheduler().find(id);
        return thread != nullptr ? std::optional(thread->cpu_time) : std::nullopt;
    }
    if (id == 0 || id == kernel.facts().id) return kernel.facts().cpu_time;
    timespec other{};
    return sys(SYS_clock_gettime, clock, &other) == 0 ? to_nanoseconds(other) : std::nullopt;
}

std::optional<std::int64_t> to_nanoseconds(const timespec& time) {
    constexpr std::int64_t kLongest = 4'000'000'000;
    if (time.tv_sec < 0 || time.tv_nsec < 0 || time.tv_nsec >= kSecond) return std::nullopt;
    return (std::min(time.tv_sec, kLongest) * kSecond) + time.tv_nsec;
}

std::optional<std::int64_t> to_nanoseconds(const timeval& time) {
    if (time.tv_usec < 0 || time.tv_usec >= kSecond / kMicrosecond) return std::nullopt;
    return to_nanoseconds(timespec{time.tv_sec, time.tv_usec * kMicrosecond});
}

timeval to_timeval(std::int64_t nanoseconds) {
    return {nanoseconds / kSecond, nanoseconds % kSecond / kMicrosecond};
}

long set_deadline(Call& call, Address timeout, clockid_t clock, bool is_absolute) {
    if (timeout == 0 || call.thread.wait.is_retry) return 0;
    timespec given{};
    if (!read_guest(timeout, given)) return -EFAULT;
    const std::optional<std::int64_t> time = to_nanoseconds(given);
    const std::optional<std::int64_t> now = time_on(call.kernel, clock);
    if (!time || !now) return -EINVAL;
    call.thread.wait.deadline =
        call.kernel.clock().now() + std::max<std::int64_t>(*time - (is_absolute ? *now : 0), 0);
    return 0;
}

std::int64_t time_left(const Call& call) {
    return std::max<std::int64_t>(call.thread.wait.deadline - call.kernel.clock().now(), 0);
}

std::uint64_t read_ticks(Kernel& kernel, Thread& thread) {
    constexpr std::uint64_t kTicksPerNanosecond = 3;
    note_reading(kernel, thread, false);
    return kernel.clock().time_on(CLOCK_MONOTONIC) * kTicksPerNanosecond;
}

long clock_gettime(Call& call) {
    note_reading(call.kernel, call.thread, true);
    const auto now = time_on(call.kernel, pin_clock(call.thread, call.number_at(0)));
    return now ? answer(call.args[1], abi::to_timespec(*now)) : -EINVAL;
}

long clock_getres(Call& call) {
    const clockid_t clock = pin_clock(call.thread, call.number_at(0));
    if (!counts_cpu_time(clock)) return pass(call);
    return time_on(call.kernel, clock) ? reply(call.args[1], timespec{0, 1}) : -EINVAL;
}

long gettimeofday(Call& call) {
    note_reading(call.kernel, call.thread, true);
    return reply(call.args[0], to_timeval(call.kernel.clock().time_on(CLOCK_REALTIME)),
                 reply(call.args[1], std::uint64_t{0}));  // The time zone.
}

long time(Call& call) {
    note_reading(call.kernel, call.thread, false);
    const long seconds = call.kernel.clock().time_on(CLOCK_REALTIME) / kSecond;
    return reply(call.args[0], seconds, seconds);
}

long times(Call& call) {
    constexpr std::int64_t kTick = 10 * abi::kMillisecond;
    Kernel& kernel = call.kernel;
    note_reading(kernel, call.thread, true);
    return reply(call.args[0],
                 tms{kernel.facts().cpu_time / kTick, 0, kernel.clock().children_time() / kTick, 0},
                 kernel.clock().time_on(CLOCK_MONOTONIC) / kTick);
}

long getrusage(Call& call) {
    Kernel& kernel = call.kernel;
    note_reading(kernel, call.thread, true);
    rusage usage{};
    switch (call.number_at(0)) {
        case RUSAGE_SELF: usage.ru_utime = to_timeval(kernel.facts().cpu_time); break;
        case RUSAGE_THREAD: usage.ru_utime = to_timeval(call.thread.cpu_time); break;
        case RUSAGE_CHILDREN: usage.ru_utime = to_timeval(kernel.clock().children_time()); break;
        default: return -EINVAL;
    }
    return answer(call.args[1], usage);
}

long sysinfo(Call& call) {
    if (!call.kernel.is_repeatable()) return pass(call);
    struct sysinfo real{};
    sys(SYS_sysinfo, &real);
    // The machine is shown as idle, since its load and its free memory change from run to run.
    struct sysinfo shown{};
    shown.uptime = call.kernel.clock().time_on(CLOCK_BOOTTIME) / kSecond;
    shown.totalram = real.totalram;
    shown.freeram = real.totalram / 2;
    shown.totalswap = shown.freeswap = real.totalswap;
    shown.procs = 1;
    shown.mem_unit = real.mem_unit;
    return answer(call.args[0], shown);
}

long nanosleep(Call& call) {
    const long result = call.args[0] == 0 ? -EFAULT : set_deadline(call, call.args[0]);
    return result != 0 ? result : sleep_until_deadline(call, call.args[1]);
}

long clock_nanosleep(Call& call) {
    const bool is_absolute = (call.args[1] & TIMER_ABSTIME) != 0;
    const long result = call.args[2] == 0
                            ? -EFAULT
                            : set_deadline(call, call.args[2], call.number_at(0), is_absolute);
    return result != 0 ? result : sleep_until_deadline(call, is_absolute ? 0 : call.args[3]);
}

long pass_with_timeout(Call& call) {
    const bool is_semaphore = call.number == SYS_semtimedop;
    std::uint64_t& timeout = call.args[is_semaphore ? 3 : 4];
    if (const long result = set_deadline(call, timeout, CLOCK_REALTIME, !is_semaphore); result != 0)
        return result;
    const timespec long_ago{};
    const bool is_last_try = is_past_deadline(call);
    timeout = is_last_try ? abi::to_word(&long_ago) : 0;
    return is_last_try ? pass(call) : pass_blocking(call);
}

}  // namespace branchfuzz::runtime::time
