#include "engine/fuzz/reporter.h"

#include <fmt/core.h>

#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

double per_second(std::uint64_t count, Duration time) {
    return static_cast<double>(count) / std::max(std::chrono::duration<double>(time).count(), 1e-3);
}

std::string progress_line(const Stats& stats, double speed) {
    const std::uint64_t seconds = stats.totals.run_time;
    std::string line = fmt::format(
        "{}:{:02}:{:02} {} runs {:.0f}/s, corpus {}, edges {}, crashes {}, hangs {}, {:.1f}% "
        "stable",
        seconds / 3600, seconds / 60 % 60, seconds % 60, stats.totals.execs_done, speed,
        stats.corpus_count, stats.edges_found, stats.saved_crashes, stats.saved_hangs,
        stats.stability());
    if (stats.saved_unconfirmed != 0)
        line += fmt::format(", {} unconfirmed", stats.saved_unconfirmed);
    if (stats.lost_traces != 0) line += fmt::format(", {} traces lost", stats.lost_traces);
    return line;
}

/// Every 5 seconds at first, and less often later, so that weeks of logs stay small.
bool is_due(std::uint64_t second) {
    return second == 1 || second % (second <= 120 ? 5 : 60) == 0;
}

}  // namespace

Reporter::Reporter(CampaignState& state, const Tracer::Description& tracer, std::size_t workers)
    : state_(state) {
    fixed_.start_time = std::time(nullptr);
    fixed_.workers = workers;
    fixed_.banner = state.options.banner;
    fixed_.command_line = state.options.command_line;
    fixed_.tracer = tracer.name;
    fixed_.mode = tracer.mode;
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void Reporter::finish() {
    thread_ = {};
    if (failure_) std::rethrow_exception(failure_);
    const Stats stats = gather();
    publish(stats);
    note(progress_line(stats, stats.execs_per_sec));
}

void Reporter::watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any sleeper;
    std::unique_lock held(mutex);
    try {
        for (std::uint64_t second = 1;; ++second) {
            sleeper.wait_for(held, stop, std::chrono::seconds(1), [] { return false; });
            if (stop.stop_requested()) return;
            if (!is_due(second) && !log_is_terminal()) continue;
            const Stats stats = gather();
            show_progress(progress_line(stats, stats.recent_execs_per_sec));
            if (is_due(second)) publish(stats);
        }
    } catch (...) {
        failure_ = std::current_exception();
        state_.progress.stop();
    }
}

Stats Reporter::gather() {
    const Progress& progress = state_.progress;
    const Duration elapsed = progress.elapsed();
    const std::uint64_t runs = progress.runs;
    const CoverageMap::Totals coverage = state_.coverage.totals();

    Stats stats = fixed_;
    stats.totals = progress.totals();
    stats.last_update = std::time(nullptr);
    stats.execs_per_sec = per_second(runs, elapsed);
    stats.recent_execs_per_sec = per_second(runs - std::exchange(sampled_runs_, runs),
                                            elapsed - std::exchange(sampled_at_, elapsed));
    stats.corpus_count = state_.folder.queue().size();
    stats.edges_found = coverage.edges;
    stats.unstable_edges = coverage.unstable;
    stats.total_edges = progress.bitmap_size;
    stats.saved_crashes = state_.folder.crashes().size();
    stats.saved_hangs = state_.folder.hangs().size();
    stats.saved_unconfirmed = state_.folder.unconfirmed().size();
    stats.total_crashes = progress.crashing_runs;
    stats.total_timeouts = progress.timeouts;
    stats.lost_traces = progress.lost_traces;
    stats.refused_runs = progress.refused_runs;
    stats.exec_timeout_ms = progress.timeout.load() / std::chrono::milliseconds(1);
    state_.scheduler.report(stats);
    return stats;
}

void Reporter::publish(const Stats& stats) {
    // afl-whatsup divides by the number of runs.
    if (stats.totals.execs_done != 0) state_.folder.write_stats(stats);
}

}  // namespace branchfuzz
