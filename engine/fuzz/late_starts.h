#pragma once

#include <thread>

#include "engine/fuzz/target_check.h"

namespace branchfuzz {

/// Starts the further copies of a target whose start is costly: the solvers', and the one that
/// snapshots are checked against.
///
/// No worker waits for them. But they share the workers' cores, so each also waits until the
/// campaign has run for several times what it costs, and is left out if -V would end it soon after.
/// For a target that is quick to start there is nothing to do here.
class LateStarts {
public:
    LateStarts(CampaignState& state, std::deque<Worker>& workers, CheckedTarget target);

    /// No worker may solve before this. Thread-safe.
    [[nodiscard]] bool are_solvers_ready() const { return are_solvers_ready_; }
    /// Gives up what is unfinished, and throws what has gone wrong.
    void finish();

private:
    void make_starts(const std::stop_token& stop);
    [[nodiscard]] bool is_worth_it(Duration due) const;
    [[nodiscard]] bool wait_until(Duration due, const std::stop_token& stop) const;
    void attempt(const std::stop_token& stop, const std::function<void()>& work);

    CampaignState& state_;
    std::deque<Worker>& workers_;
    CheckedTarget target_;
    Duration solvers_due_ = target_.start_time * 5;
    Duration check_due_ = target_.start_time * 15;
    std::atomic<bool> are_solvers_ready_;
    std::mutex failure_mutex_;
    std::exception_ptr failure_;
    std::jthread thread_;
};

}  // namespace branchfuzz
