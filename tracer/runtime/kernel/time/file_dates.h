#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Makes the dates of files agree with the guest's repeatable clock, since Linux dates them by the
/// real one. All processes of a run share it.
///
/// A file that the guest changes has the guest's time of that moment. One that is younger than the
/// guest's start, or than the engine, has the guest's start. Any other date is shown as it is, and
/// so is one that the guest has set itself.
class FileDates {
public:
    using Mark = std::size_t;

    void start(const abi::Settings& settings);
    [[nodiscard]] Mark mark() const { return count_; }
    void rewind(Mark mark) { count_.store(mark, std::memory_order_relaxed); }

    /// Before a call that may change a file. `elapsed` is the guest's time since its start date.
    void note_time(std::int64_t elapsed);

    /// Rewrites what a call of the stat family has given the guest, and returns its `result`.
    [[nodiscard]] long show(const Call& call, long result) const;

private:
    /// A moment by the clock that dates files and by the guest's, in nanoseconds.
    struct Moment {
        std::int64_t real;
        std::int64_t elapsed;
    };

    /// `changed` is the file's real ctime, for a date that a program can set.
    template <typename Time>
    void convert(Time& time, std::int64_t changed = 0) const;
    [[nodiscard]] std::int64_t shown(std::int64_t date, std::int64_t changed) const;

    bool is_on_;
    std::int64_t start_date_;
    std::int64_t launch_time_;
    /// Oldest first, from the guest's start.
    std::atomic<std::size_t> count_;
    std::array<Moment, 1024> moments_;
};

}  // namespace branchfuzz::runtime
