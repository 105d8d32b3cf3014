#pragma once

#include <atomic>
#include <cstdint>

#include "tracer/runtime/kernel/time/file_dates.h"

namespace branchfuzz::runtime {

/// The guest's clock, which all processes of a run share. Times are in nanoseconds.
///
/// It reads the same in every run: it starts at a fixed date, and moves with what the guest
/// executes (threads/scheduler.h) and when it waits (threads/idle.h). Where runs need not repeat,
/// it is Linux's.
class Clock {
public:
    /// How long the machine seems to have been up when the guest starts.
    static constexpr std::int64_t kStartUptime = 1000 * abi::kSecond;

    struct Mark {
        std::int64_t elapsed;
        std::int64_t readings;
        std::int64_t children_time;
    };

    void start(const abi::Settings& settings);
    [[nodiscard]] Mark mark() const { return {elapsed_, readings_, children_time_}; }
    void rewind(const Mark& mark);

    /// Deadlines are on this scale.
    [[nodiscard]] std::int64_t now() const {
        return is_real_ ? abi::now() : elapsed_.load(std::memory_order_relaxed);
    }
    /// What `clock` shows, unless it is one of CPU time.
    [[nodiscard]] std::int64_t time_on(clockid_t clock) const;
    /// Counts a reading, and returns how many there have been.
    std::int64_t count_reading() { return ++readings_; }

    void advance_by(std::int64_t time) { elapsed_.fetch_add(time, std::memory_order_relaxed); }
    void advance_to(std::int64_t time);

    /// Around a wait in Linux. The clock moves by the time waited, but not past `deadline`; and not
    /// for waits so short that they were only the doing of Linux's scheduler, until they add up.
    struct RealWait {
        std::int64_t guest_start = 0;
        std::int64_t real_start = 0;
    };
    [[nodiscard]] RealWait begin_real_wait() const { return {now(), abi::now()}; }
    void end_real_wait(const RealWait& wait, std::int64_t deadline);

    /// The CPU time of the run's processes that have ended.
    [[nodiscard]] std::int64_t children_time() const { return children_time_; }
    void add_children_time(std::int64_t time) { children_time_ += time; }

private:
    bool is_real_;
    std::int64_t start_date_;
    std::atomic<std::int64_t> elapsed_;
    std::atomic<std::int64_t> readings_;
    std::atomic<std::int64_t> children_time_;
    /// Real time that was waited and is not in `elapsed_` yet.
    std::atomic<std::int64_t> owed_;
};

}  // namespace branchfuzz::runtime
