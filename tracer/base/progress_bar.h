#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

namespace branchfuzz {

/// Shows on standard error how far some work has got. On a terminal it is a bar that goes away
/// with this object; elsewhere it is a line every ten seconds. Thread-safe.
class ProgressBar {
public:
    /// `label` is such as "running inputs".
    ProgressBar(std::string label, std::uint64_t total);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    /// Cheap enough to call for each item.
    void advance(std::uint64_t steps = 1);

    /// Such as `label [#####-----] 50% 10/20, 3 s left`.
    [[nodiscard]] std::string line(std::uint64_t done, std::chrono::duration<double> taken) const;

private:
    using Clock = std::chrono::steady_clock;

    std::string label_;
    std::uint64_t total_;
    Clock::duration interval_;
    Clock::time_point start_ = Clock::now();
    std::atomic<Clock::time_point> shown_at_{start_};
    std::atomic<std::uint64_t> done_{0};
};

}  // namespace branchfuzz
