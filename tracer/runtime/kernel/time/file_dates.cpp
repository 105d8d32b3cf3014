#include "tracer/runtime/kernel/time/file_dates.h"

#include <sys/stat.h>

#include <algorithm>

namespace branchfuzz::runtime {
namespace {

/// About how coarse the kernel's own dates are.
constexpr std::int64_t kDateStep = 10 * abi::kMillisecond;

/// -1 for a date that would overflow.
template <typename Time>
std::int64_t in_nanoseconds(const Time& time) {
    constexpr std::int64_t kLatest = 8'000'000'000;
    return time.tv_sec >= 0 && time.tv_sec < kLatest ? (time.tv_sec * abi::kSecond) + time.tv_nsec
                                                     : -1;
}

}  // namespace

void FileDates::start(const abi::Settings& settings) {
    is_on_ = settings.repeatable;
    start_date_ = settings.start_date * abi::kSecond;
    launch_time_ = settings.launch_time;
    moments_[0] = {abi::now(CLOCK_REALTIME_COARSE), 0};
    count_ = 1;
}

void FileDates::note_time(std::int64_t elapsed) {
    elapsed -= elapsed % kDateStep;
    const std::size_t count = std::clamp<std::size_t>(count_, 1, moments_.size());
    if (elapsed <= moments_[count - 1].elapsed) return;
    const std::size_t next = std::min(count, moments_.size() - 1);
    moments_[next] = {abi::now(CLOCK_REALTIME_COARSE), elapsed};
    count_ = next + 1;
}

long FileDates::show(const Call& call, long result) const {
    if (!is_on_ || result != 0) return result;
    // The kernel has just written there.
    if (call.number == SYS_statx) {
        auto& status = *reinterpret_cast<struct statx*>(call.args[4]);
        convert(status.stx_atime, in_nanoseconds(status.stx_ctime));
        convert(status.stx_mtime, in_nanoseconds(status.stx_ctime));
        convert(status.stx_ctime);
        convert(status.stx_btime);
    } else {
        auto& status =
            *reinterpret_cast<struct stat*>(call.args[call.number == SYS_newfstatat ? 2 : 1]);
        convert(status.st_atim, in_nanoseconds(status.st_ctim));
        convert(status.st_mtim, in_nanoseconds(status.st_ctim));
        convert(status.st_ctim);
    }
    return result;
}

template <typename Time>
void FileDates::convert(Time& time, std::int64_t changed) const {
    const std::int64_t date = in_nanoseconds(time);
    if (date < std::min(launch_time_, start_date_) || time.tv_sec == abi::kInputDate) return;
    const timespec converted = abi::to_timespec(shown(date, changed));
    time.tv_sec = converted.tv_sec;
    time.tv_nsec = converted.tv_nsec;
}

std::int64_t FileDates::shown(std::int64_t date, std::int64_t changed) const {
    const std::span moments(moments_.data(), std::clamp<std::size_t>(count_, 1, moments_.size()));
    const std::int64_t run_start = moments.front().real;
    const bool was_set = date < run_start ? changed >= run_start : date > abi::now(CLOCK_REALTIME);
    if (was_set) return date;
    const auto later = std::ranges::upper_bound(moments.subspan(1), date, {}, &Moment::real);
    return start_date_ + (later - 1)->elapsed;
}

}  // namespace branchfuzz::runtime
