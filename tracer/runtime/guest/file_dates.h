#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/runtime/context.h"

namespace branchfuzz::runtime {

/// Moments of a run, oldest first, by the clock that dates files and by the guest's. The first is
/// the run's start. Times are in nanoseconds.
struct DateMarks {
    struct Mark {
        std::int64_t real;
        std::int64_t elapsed;
    };

    std::atomic<std::size_t> count;
    std::array<Mark, 1024> marks;
};

/// Makes the dates of files agree with the guest's repeatable clock, since the kernel dates them by
/// the real one.
///
/// A file that the run changes has the guest's time of that moment. One that is younger than the
/// guest's start, or than the engine, has the run's start. Any other date is shown as it is, and so
/// is one that the run has set itself.
class FileDates {
public:
    FileDates(DateMarks& marks, const abi::Settings& settings)
        : marks_(marks),
          is_on_(settings.repeatable),
          start_date_(settings.start_date * abi::kSecond),
          launch_time_(settings.launch_time) {}

    /// `elapsed` is the guest's time since its start date.
    void begin_run(std::int64_t elapsed);
    void note_time(std::int64_t elapsed);

    /// Rewrites what a call of the stat family has given the guest, and returns its `result`.
    [[nodiscard]] long show(const Syscall& call, long result) const;

private:
    /// `changed` is the file's real ctime, for a date that a program can set.
    template <typename Time>
    void convert(Time& time, std::int64_t changed = 0) const;
    [[nodiscard]] std::int64_t shown(std::int64_t date, std::int64_t changed) const;

    DateMarks& marks_;
    bool is_on_;
    std::int64_t start_date_;
    std::int64_t launch_time_;
};

}  // namespace branchfuzz::runtime
