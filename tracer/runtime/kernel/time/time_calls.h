/// The calls that read a clock or sleep, and what all calls with a timeout share.
#pragma once

#include <sys/time.h>

#include <optional>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::time {

long clock_gettime(Call& call);
long clock_getres(Call& call);
long gettimeofday(Call& call);
long time(Call& call);
long times(Call& call);
long getrusage(Call& call);
long sysinfo(Call& call);
long nanosleep(Call& call);
long clock_nanosleep(Call& call);
/// For the calls whose last argument is a timeout that only Linux can wait out: semtimedop,
/// mq_timedsend and mq_timedreceive.
long pass_with_timeout(Call& call);

/// The time-stamp counter.
std::uint64_t read_ticks(Kernel& kernel, Thread& thread);

[[nodiscard]] bool counts_cpu_time(clockid_t clock);
/// The id by which any thread can name what `clock` means to this one.
[[nodiscard]] clockid_t pin_clock(const Thread& thread, clockid_t clock);
/// What a pinned clock shows; nothing if there is no such clock.
std::optional<std::int64_t> time_on(Kernel& kernel, clockid_t clock);

/// Nothing if the value is not valid. Times of more than a century are cut to that.
std::optional<std::int64_t> to_nanoseconds(const timespec& time);
std::optional<std::int64_t> to_nanoseconds(const timeval& time);
timeval to_timeval(std::int64_t nanoseconds);

/// Sets the thread's deadline from the timespec at `timeout`, unless that is null. Returns 0 or a
/// negative errno.
long set_deadline(Call& call, Address timeout, clockid_t clock = CLOCK_MONOTONIC,
                  bool is_absolute = false);
/// Until the thread's deadline, and at least 0.
std::int64_t time_left(const Call& call);

}  // namespace branchfuzz::runtime::time
