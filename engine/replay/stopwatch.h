#pragma once

#include <optional>
#include <string>

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Puts a trace's clock into words. What the trace does not tell is left out.
class Stopwatch {
public:
    /// The time of the next branch, which is to be counted before the clock is read.
    void set(const Clock& clock) {
        clock_ = clock;
        has_news_ = true;
    }
    void count(std::uint64_t instructions) { instructions_ += instructions; }

    /// Whether the trace has any time.
    [[nodiscard]] bool is_running() const { return clock_.has_value(); }
    /// Whether it has been set since it was read.
    [[nodiscard]] bool has_news() const { return has_news_; }

    /// Such as `time 12.000000345 s, cycle 9000, IPC 1.25 (50/40)`, where the instructions and
    /// cycles are those since the last reading that had a new cycle count.
    std::string read();

private:
    std::optional<Clock> clock_;
    bool has_news_ = false;
    std::uint64_t instructions_ = 0;
    std::optional<std::uint64_t> cycles_;
};

/// Seconds as perf prints them, else `tsc N`; empty if the clock has neither.
std::string time_text(const Clock& clock);

/// Such as `1.250 us, 4,000 cycles, IPC 1.25`; empty if the clocks tell nothing.
std::string span_text(const Clock& start, const Clock& end, std::uint64_t instructions);

}  // namespace branchfuzz
