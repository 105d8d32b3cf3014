#include "tracer/runtime/kernel/time/clock.h"

namespace branchfuzz::runtime {

void Clock::start(const abi::Settings& settings) {
    is_real_ = !settings.repeatable;
    start_date_ = settings.start_date * abi::kSecond;
    rewind({});
}

void Clock::rewind(const Mark& mark) {
    elapsed_.store(mark.elapsed, std::memory_order_relaxed);
    readings_.store(mark.readings, std::memory_order_relaxed);
    children_time_.store(mark.children_time, std::memory_order_relaxed);
    owed_.store(0, std::memory_order_relaxed);
}

std::int64_t Clock::time_on(clockid_t clock) const {
    // Not every machine can read the clocks that wake it.
    if (clock == CLOCK_REALTIME_ALARM) clock = CLOCK_REALTIME;
    if (clock == CLOCK_BOOTTIME_ALARM) clock = CLOCK_BOOTTIME;
    if (is_real_) return abi::now(clock);
    const bool is_date =
        clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
    return (is_date ? start_date_ : kStartUptime) + now();
}

void Clock::advance_to(std::int64_t time) {
    std::int64_t seen = elapsed_;
    while (seen < time && !elapsed_.compare_exchange_weak(seen, time)) {
    }
}

void Clock::end_real_wait(const RealWait& wait, std::int64_t deadline) {
    constexpr std::int64_t kShortestCounted = 10 * abi::kMillisecond;
    const std::int64_t waited = abi::now() - wait.real_start;
    if (waited >= deadline - wait.guest_start) {
        advance_to(deadline);
    } else if (const std::int64_t owed = owed_ += waited;
               owed >= kShortestCounted || owed >= deadline - wait.guest_start) {
        owed_ -= owed;
        advance_to(std::min(wait.guest_start + owed, deadline));
    }
}

}  // namespace branchfuzz::runtime
