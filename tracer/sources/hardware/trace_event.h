#pragma once

#include <functional>
#include <memory>

#include "tracer/decode/perf/kernel_record.h"
#include "tracer/sources/hardware/pmu.h"

namespace branchfuzz {

/// One perf event and its two rings, for a task and all that it starts, while they are on one core.
///
/// It is off until a task calls execve, and is never turned on or off by us: that would reach the
/// supervisor's copy too. The kernel stops it, and publishes its bytes, whenever a task leaves the
/// core, so all of a run's trace is there once none of its tasks is on it.
class TraceEvent {
public:
    struct Request {
        pid_t task = 0;
        int core = 0;
        bool timing = false;
        /// A power of two, which is halved for as long as the kernel refuses it. With 0 there are
        /// only records.
        std::size_t trace_size = 0;
        /// The event's share of the memory that may be locked.
        std::size_t most_locked = SIZE_MAX;
    };

    /// Throws an Error that gives the cause and the remedy.
    TraceEvent(PerfSystem& system, const Pmu& pmu, const Request& request);
    TraceEvent(const TraceEvent&) = delete;
    TraceEvent& operator=(const TraceEvent&) = delete;
    ~TraceEvent() { release(); }

    [[nodiscard]] int descriptor() const { return event_; }
    [[nodiscard]] std::size_t trace_size() const { return trace_size_; }
    /// It was the limit on locked memory that made the buffer smaller than asked.
    [[nodiscard]] bool is_at_lock_limit() const { return at_lock_limit_; }
    /// The PMU's, with the kernel's rate for the time-stamp counter.
    [[nodiscard]] ClockRates clock_rates(ClockRates rates) const;

    /// Gives each new record, and with one of kind `trace` its bytes, in two parts if they wrap.
    /// Times are those of CLOCK_MONOTONIC.
    using Listener = std::function<void(const perf::KernelRecord&, std::array<ByteView, 2>)>;
    void drain(const Listener& listener);
    /// A ring has been too full. The kernel then stops the event for good, and may not say so.
    [[nodiscard]] bool has_filled() const { return filled_; }

private:
    bool map_rings();
    void release();

    PerfSystem& system_;
    int event_ = -1;
    int anchor_ = -1;
    perf_event_mmap_page* control_ = nullptr;
    std::size_t records_size_ = 0;
    std::uint8_t* trace_ = nullptr;
    std::size_t trace_size_ = 0;
    bool at_lock_limit_ = false;
    bool filled_ = false;
    Bytes wrapped_;
};

}  // namespace branchfuzz
