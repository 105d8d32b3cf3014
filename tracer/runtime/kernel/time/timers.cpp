#include "tracer/runtime/kernel/time/timers.h"

#include "tracer/runtime/kernel/descriptors/tick_file.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/time/time_calls.h"

namespace branchfuzz::runtime {

Timer* Timers::find(Timer::Kind kind, int id) {
    return timers_.find([&](const Timer& timer) { return timer.kind == kind && timer.id == id; });
}

Timer* Timers::add(const Timer& timer) {
    return timers_.is_full() ? nullptr : &timers_.add(timer);
}

void Timers::remove(Timer& timer) {
    if (timer.deadline != 0) --armed_;
    timers_.erase(&timer);
}

void Timers::drop_inherited() {
    timers_.erase_if([](const Timer& timer) { return timer.kind != Timer::Kind::file; });
    for (Timer& timer : timers_) timer.deadline = 0;
    armed_ = 0;
}

void Timers::set(Kernel& kernel, Timer& timer, std::int64_t deadline, std::int64_t interval) {
    if (timer.deadline != 0) --armed_;
    timer.deadline = deadline;
    timer.interval = interval;
    timer.overrun = 0;
    if (deadline == 0) return;
    ++armed_;
    // A loop that waits for the timer must move the clock.
    kernel.scheduler().start_counting(kernel);
    kernel.scheduler().alert_others(Thread::current());
}

std::int64_t Timers::time_left(Kernel& kernel, const Timer& timer) {
    if (timer.deadline == 0) return 0;
    return std::max<std::int64_t>(timer.deadline - time::time_on(kernel, timer.clock).value_or(0),
                                  1);
}

std::int64_t Timers::next_deadline(Kernel& kernel) const {
    std::int64_t first = kNever;
    if (armed_ == 0) return first;
    for (const Timer& timer : timers_) {
        if (timer.deadline != 0 && !time::counts_cpu_time(timer.clock))
            first = std::min(first, kernel.clock().now() + time_left(kernel, timer));
    }
    return first;
}

void Timers::look_at_all(Kernel& kernel) {
    for (Timer& timer : timers_) {
        const std::int64_t late =
            timer.deadline == 0 ? -1
                                : time::time_on(kernel, timer.clock).value_or(0) - timer.deadline;
        if (late < 0) continue;
        const std::int64_t expiries = timer.interval == 0 ? 1 : 1 + (late / timer.interval);
        timer.deadline = timer.interval == 0 ? 0 : timer.deadline + (expiries * timer.interval);
        if (timer.deadline == 0) --armed_;
        fire(kernel, timer, expiries);
    }
}

void Timers::fire(Kernel& kernel, Timer& timer, std::int64_t expiries) {
    kernel.scheduler().note_event();
    if (timer.kind == Timer::Kind::file) {
        tick_file::add(kernel.descriptors().find(Descriptor::Kind::timer, timer.id), expiries);
    }
    if (timer.signal == 0) return;
    siginfo_t info{};
    info.si_signo = timer.signal;
    info.si_code = SI_KERNEL;
    if (timer.kind == Timer::Kind::posix) {
        const auto missed = static_cast<int>(std::min<std::int64_t>(expiries - 1, INT32_MAX / 2));
        if (siginfo_t* const waiting = kernel.signals().find_from_timer(timer.id)) {
            timer.overrun = waiting->si_overrun =
                std::min(waiting->si_overrun, INT32_MAX / 4) + missed + 1;
            return;
        }
        info.si_code = SI_TIMER;
        info.si_timerid = timer.id;
        info.si_value = timer.value;
        timer.overrun = info.si_overrun = missed;
    }
    kernel.signals().send(kernel, info, timer.thread);
}

}  // namespace branchfuzz::runtime
