#pragma once

#include <array>
#include <chrono>
#include <span>

#include "engine/mutate/random.h"

namespace branchfuzz {

/// Chooses the message from which a batch of mutants differs from its parent. All of them then have
/// one prefix, which a second snapshot can serve.
///
/// Later messages are the likelier, since they reach deeper. Positions whose mutants are slow, as
/// those before a login are, get fewer batches for the same time.
class MessageChoice {
public:
    explicit MessageChoice(std::uint64_t seed) : random_(seed) {}

    /// One of `positions`, which must not be empty.
    std::size_t choose(std::span<const std::size_t> positions) {
        const auto weight_of = [&](std::size_t position) {
            const double time = times_[slot_of(position)];
            return static_cast<double>(1 + slot_of(position)) / (time != 0 ? time : least_time_);
        };
        double left = 0;
        for (const std::size_t position : positions) left += weight_of(position);
        left *= static_cast<double>(random_.below(UINT32_MAX)) / UINT32_MAX;
        for (const std::size_t position : positions) {
            last_ = position;
            left -= weight_of(position);
            if (left < 0) break;
        }
        return last_;
    }

    /// What a run of the last batch has taken.
    void note_run_time(std::chrono::nanoseconds time) {
        const double taken = static_cast<double>(std::max<std::int64_t>(time.count(), 1));
        double& known = times_[slot_of(last_)];
        known += (taken - known) / (known == 0 ? 1 : 8);
        least_time_ = has_times_ ? std::min(least_time_, known) : known;
        has_times_ = true;
    }

private:
    [[nodiscard]] std::size_t slot_of(std::size_t position) const {
        return std::min(position, times_.size() - 1);
    }

    Random random_;
    std::size_t last_ = 0;
    /// In nanoseconds, by position; 0 where none is known.
    std::array<double, 16> times_{};
    double least_time_ = 1;
    bool has_times_ = false;
};

}  // namespace branchfuzz
