/// The calls that make and set timers. A timerfd is a tick file, to which the timer adds its
/// expiries.
#pragma once

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/time/timers.h"

namespace branchfuzz::runtime::time {

long alarm(Call& call);
long setitimer(Call& call);
long getitimer(Call& call);
long timer_create(Call& call);
long timer_delete(Call& call);
long timer_getoverrun(Call& call);
long timerfd_create(Call& call);
/// timer_settime and timerfd_settime.
long set_timer(Call& call);
/// timer_gettime and timerfd_gettime.
long get_timer(Call& call);

/// The timer that setitimer calls `which`; null if there is no such.
Timer* interval_timer(Kernel& kernel, int which);
/// Arms it to expire after `time`, or disarms it if that is 0.
void set_relative(Kernel& kernel, Timer& timer, std::int64_t time, std::int64_t interval);

}  // namespace branchfuzz::runtime::time
