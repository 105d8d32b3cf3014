#include "engine/fuzz/late_starts.h"

#include <fmt/core.h>

#include "engine/fuzz/pause.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"

namespace branchfuzz {

LateStarts::LateStarts(CampaignState& state, std::deque<Worker>& workers, CheckedTarget target)
    : state_(state),
      workers_(workers),
      target_(std::move(target)),
      are_solvers_ready_(!state.progress.starts_are_costly) {
    if (are_solvers_ready_) return;
    const auto seconds = [](Duration time) { return std::chrono::duration<double>(time).count(); };
    if (workers.front().can_solve()) {
        note(fmt::format(
            "the first run took {:.1f} s with the program's start, so {}",
            seconds(target_.start_time),
            is_worth_it(solvers_due_)
                ? fmt::format("compares are solved only after {:.0f} s", seconds(solvers_due_))
                : "this campaign is too short to solve compares"));
    }
    thread_ = std::jthread([this](const std::stop_token& stop) { make_starts(stop); });
}

void LateStarts::finish() {
    thread_ = {};
    if (failure_) std::rethrow_exception(failure_);
}

void LateStarts::make_starts(const std::stop_token& stop) {
    if (!wait_until(solvers_due_, stop)) return;
    std::vector<std::jthread> starters;
    starters.reserve(workers_.size());
    for (Worker& worker : workers_)
        starters.emplace_back([&] { attempt(stop, [&] { worker.warm_up_solver(target_.seed); }); });
    starters.clear();
    are_solvers_ready_ = true;

    // Only now, since a worker that gives up snapshots tells its solver.
    if (!target_.snapshot_check || !wait_until(check_due_, stop)) return;
    const SnapshotCheck& check = *target_.snapshot_check;
    attempt(stop, [&] {
        if (!check.differs_from(state_.options.make_fresh_tracer)) return;
        warn(fmt::format("from now on each run is a fork, which is slow, because {}",
                         kSnapshotsDiffer));
        state_.snapshots_differ = true;
    });
}

bool LateStarts::is_worth_it(Duration due) const {
    const std::optional<Duration>& limit = state_.options.time_limit;
    return !limit || due + (target_.start_time * 4) <= *limit;
}

/// Returns whether the start that is due then is to be made.
bool LateStarts::wait_until(Duration due, const std::stop_token& stop) const {
    return is_worth_it(due) && pause_for(due - state_.progress.elapsed(), stop);
}

void LateStarts::attempt(const std::stop_token& stop, const std::function<void()>& work) {
    interrupt_this_thread_on(stop);
    try {
        work();
    } catch (const Interrupted&) {
        // The campaign has ended.
        return;
    } catch (...) {
        const std::scoped_lock held(failure_mutex_);
        failure_ = std::current_exception();
        state_.progress.stop();
    }
}

}  // namespace branchfuzz
