#include "tracer/base/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/base/log.h"

namespace branchfuzz {

using namespace std::chrono_literals;

ProgressBar::ProgressBar(std::string label, std::uint64_t total)
    : label_(std::move(label)), total_(total), interval_(log_is_terminal() ? 100ms : 10s) {}

ProgressBar::~ProgressBar() {
    if (shown_at_.load() != start_ && log_is_terminal()) show_progress("");
}

void ProgressBar::advance(std::uint64_t steps) {
    const std::uint64_t done = done_ += steps;
    const Clock::time_point now = Clock::now();
    Clock::time_point last = shown_at_;
    if (now - last >= interval_ && shown_at_.compare_exchange_strong(last, now))
        show_progress(line(done, now - start_));
}

std::string ProgressBar::line(std::uint64_t done, std::chrono::duration<double> taken) const {
    constexpr std::size_t kWidth = 24;
    const double part =
        done < total_ ? static_cast<double>(done) / static_cast<double>(total_) : 1.0;
    const std::string filled(static_cast<std::size_t>(part * kWidth), '#');
    const std::string left =
        done == 0 ? "" : fmt::format(", {:.0f} s left", taken.count() * (1 - part) / part);
    return fmt::format("{} [{:-<{}}] {}% {}/{}{}", label_, filled, kWidth,
                       static_cast<int>(part * 100), std::min(done, total_), total_, left);
}

}  // namespace branchfuzz
