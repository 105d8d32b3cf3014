#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "tracer/runtime/guest/file_dates.h"

namespace branchfuzz::runtime {

/// Times are in nanoseconds.
struct ClockState {
    std::atomic<std::int64_t> elapsed;
    std::atomic<std::int64_t> readings;
    /// The real time at which the first timer expires; 0 if the guest has set none.
    std::atomic<std::int64_t> first_alarm;
    /// From then on, `elapsed` is at least the real time plus this.
    std::atomic<std::int64_t> lead;
};

/// Clocks that read the same in every run.
///
/// Time starts at a fixed date and moves a microsecond with each reading. Sleeps and timers take
/// their real time, and then the clocks move by what was asked for, so that a program that waits
/// for a deadline sees it pass.
class Clock {
public:
    /// `date` is in Unix seconds.
    Clock(ClockState& state, FileDates& file_dates, std::int64_t date)
        : state_(state), file_dates_(file_dates), start_date_(date * abi::kSecond) {}

    /// Carries out a call that reads a clock, waits or sets a timer. Nothing if it is another.
    std::optional<long> handle(Syscall call);
    /// The time-stamp counter.
    std::uint64_t read_ticks();

    /// Where a system call has its timeout.
    struct Timeout;

private:
    [[nodiscard]] std::int64_t start_of(clockid_t clock) const;
    std::int64_t read();
    std::optional<long> handle_reading(const Syscall& call);
    long wait(Syscall call, const Timeout& timeout);
    void advance_to(std::int64_t elapsed);

    ClockState& state_;
    FileDates& file_dates_;
    std::int64_t start_date_;
};

}  // namespace branchfuzz::runtime
