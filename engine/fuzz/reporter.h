#pragma once

#include <exception>
#include <set>
#include <thread>

#include "engine/fuzz/campaign_state.h"
#include "engine/status/terminal.h"

namespace branchfuzz {

/// From a thread of its own, keeps the status screen or the log current, and saves what a resumed
/// campaign needs besides its inputs: fuzzer_stats, plot_data and the learned tokens.
class Reporter {
public:
    Reporter(CampaignState& state, const Tracer::Description& tracer, std::size_t workers);

    /// Stops, saves the last figures, and prints them. Throws what could not be written.
    void finish();

private:
    struct Sample {
        Duration time{};
        std::uint64_t runs = 0;
    };

    void watch(const std::stop_token& stop);
    void choose_output();
    void report(std::uint64_t second);
    void gather();
    void gather_speed();
    void save(bool with_plot_row);
    void log_advice();

    CampaignState& state_;
    InstanceStatus status_;
    /// The figures that do not change.
    Stats fixed_;
    /// Those that were saved last before this process began.
    Stats earlier_;
    /// Of the last few seconds.
    std::deque<Sample> samples_{Sample{}};
    std::vector<Bytes> saved_tokens_;
    bool disk_is_full_ = false;
    std::set<std::string_view> advised_;
    std::optional<Terminal> terminal_;
    std::exception_ptr failure_;
    std::jthread thread_;
};

}  // namespace branchfuzz
