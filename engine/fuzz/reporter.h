#pragma once

#include <condition_variable>
#include <exception>
#include <thread>

#include "engine/fuzz/worker.h"

namespace branchfuzz {

/// Keeps the progress line, fuzzer_stats and plot_data current, from a thread of its own.
class Reporter {
public:
    Reporter(CampaignState& state, const Tracer::Description& tracer, std::size_t workers);

    /// Stops, writes the last figures, and prints them. Throws what the thread could not write.
    void finish();

private:
    void watch(const std::stop_token& stop);
    Stats gather();
    void publish(const Stats& stats);

    CampaignState& state_;
    /// The figures that do not change.
    Stats fixed_;
    Duration sampled_at_{};
    std::uint64_t sampled_runs_ = 0;
    std::exception_ptr failure_;
    std::jthread thread_;
};

}  // namespace branchfuzz
