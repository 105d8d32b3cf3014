#include "engine/fuzz/reporter.h"

#include <fmt/core.h>

#include "engine/fuzz/pause.h"
#include "engine/mutate/dictionary.h"
#include "engine/status/advice.h"
#include "engine/status/figures.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kSecondsBetweenSaves = 5;

double per_second(std::uint64_t count, Duration time) {
    return static_cast<double>(count) / std::max(std::chrono::duration<double>(time).count(), 1e-3);
}

std::string progress_line(const Stats& stats, double speed) {
    std::string line = fmt::format(
        "{} {} runs {:.0f}/s, corpus {}, edges {}, crashes {}, hangs {}, {:.1f}% stable",
        clock_time(stats.totals.run_time), stats.totals.execs_done, speed, stats.corpus_count,
        stats.edges_found, stats.saved_crashes, stats.saved_hangs, stats.stability());
    const auto add = [&](std::uint64_t count, std::string_view what) {
        if (count != 0) line += fmt::format(", {} {}", count, what);
    };
    add(stats.corpus_imported, "imported");
    add(stats.saved_memory_errors,
        stats.saved_memory_errors == 1 ? "memory error" : "memory errors");
    add(stats.saved_unconfirmed, "unconfirmed");
    add(stats.totals.lost_traces, "traces lost");
    if (!stats.focus.empty()) line += ", " + focus_summary(stats.focus);
    return line;
}

/// Every 5 seconds at first, and less often later, so that weeks of logs and plots stay small.
bool is_due(std::uint64_t second) {
    return second == 1 || second % (second <= 120 ? kSecondsBetweenSaves : 60) == 0;
}

/// Those of the earlier processes, and then this one's.
std::vector<InstanceStart> starts_until_now(const CampaignState& state, const Stats& earlier) {
    constexpr std::ptrdiff_t kMostKept = 200;
    std::vector<InstanceStart> starts(
        earlier.starts.end() - std::min(std::ssize(earlier.starts), kMostKept - 1),
        earlier.starts.end());
    const auto date = std::chrono::system_clock::now() - state.progress.elapsed();
    starts.push_back({std::chrono::duration<double>(date.time_since_epoch()).count(),
                      state.folder.earlier_totals().run_time});
    return starts;
}

}  // namespace

Reporter::Reporter(CampaignState& state, const Tracer::Description& tracer, std::size_t workers)
    : state_(state),
      status_{.folder = state.folder.path(),
              .is_running = true,
              .history = read_history(state.folder.path())},
      earlier_(read_fuzzer_stats(state.folder.path())),
      saved_tokens_(state.tokens.learned()) {
    fixed_.pid = getpid();
    fixed_.host = host_name();
    fixed_.version = "branchfuzz-" BRANCHFUZZ_VERSION;
    fixed_.start_time = std::time(nullptr);
    fixed_.starts = starts_until_now(state, earlier_);
    fixed_.workers = workers;
    fixed_.banner = state.options.banner;
    fixed_.command_line = state.options.command_line;
    fixed_.tracer = tracer.name();
    fixed_.tracer_reason = state.options.tracer_reason;
    state.progress.set_mode({tracer.mode, tracer.mode_reason});
    choose_output();
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void Reporter::finish() {
    thread_ = {};
    terminal_.reset();
    if (failure_) std::rethrow_exception(failure_);
    gather();
    status_.stats.activity = Activity::stopped;
    note(progress_line(status_.stats, status_.stats.execs_per_sec));
    save(true);
}

void Reporter::watch(const std::stop_token& stop) {
    // A terminal's size is looked at more often than the figures change.
    const Duration tick = log_is_terminal() ? 125ms : 1000ms;
    const Progress& progress = state_.progress;
    try {
        gather();
        // The files hold whole seconds, so figures are taken just as one ends. Otherwise the speed
        // between two rows of plot_data would be off by as much as a second's runs.
        auto last_second = (progress.elapsed() + 500ms) / 1s;
        std::uint64_t reports = 0;
        for (bool is_first = true; pause_for(tick - (progress.elapsed() % tick), stop);
             is_first = false) {
            choose_output();
            const auto second = progress.elapsed() / 1s;
            const bool is_second = second > last_second;
            if (is_second) {
                last_second = second;
                report(++reports);
            }
            if (terminal_ && (is_first || is_second || terminal_->is_stale()))
                terminal_->draw(status_);
        }
    } catch (...) {
        failure_ = std::current_exception();
        state_.progress.stop();
    }
}

/// A job can go to the background and come back.
void Reporter::choose_output() {
    if (!state_.options.may_show_screen || !Terminal::is_available()) {
        terminal_.reset();
    } else if (!terminal_) {
        terminal_.emplace();
    }
}

void Reporter::report(std::uint64_t second) {
    gather();
    if (!terminal_) {
        // The last line is printed by `finish`.
        if (is_due(second) && !state_.progress.is_over())
            note(progress_line(status_.stats, status_.speed()));
        log_advice();
    }
    if (!is_due(second) && second % kSecondsBetweenSaves != 0 && !disk_is_full_) return;
    try {
        save(is_due(second));
        disk_is_full_ = false;
    } catch (const DiskFull&) {
        disk_is_full_ = true;
        state_.solved.mark_changed();
    }
}

/// Each piece once, but that of a full disk each time that it fills.
void Reporter::log_advice() {
    const std::vector<std::string_view> advice = advice_for(status_.stats);
    for (const std::string_view text : advice) {
        if (advised_.insert(text).second) log_line("advice", text);
    }
    if (status_.stats.activity != Activity::waiting_for_space &&
        advised_.erase(kFullDiskAdvice) != 0)
        note("the disk has room again");
}

void Reporter::gather() {
    const Progress& progress = state_.progress;
    const CoverageMap::Totals coverage = state_.coverage.totals();
    Stats& stats = status_.stats = fixed_;
    stats.activity = progress.is_loading ? Activity::loading : Activity::fuzzing;
    if (disk_is_full_ || progress.waiting_for_room != 0)
        stats.activity = Activity::waiting_for_space;
    Progress::ModeInUse mode = progress.mode();
    stats.mode = name_of(mode.mode);
    stats.mode_reason = std::move(mode.reason);
    stats.totals = progress.totals();
    stats.last_update = std::time(nullptr);
    stats.corpus_count = state_.folder.queue().size();
    stats.corpus_imported = progress.imported;
    stats.edges_found = coverage.edges;
    stats.unstable_edges = coverage.unstable;
    stats.total_edges = std::max<std::size_t>(progress.bitmap_size, coverage.edges);
    stats.saved_crashes = state_.folder.crashes().size();
    stats.saved_hangs = state_.folder.hangs().size();
    stats.saved_memory_errors = state_.folder.memory_errors().size();
    stats.saved_unconfirmed = state_.folder.unconfirmed().size();
    stats.exec_timeout_ms = progress.timeout.load() / 1ms;
    state_.scheduler.report(stats);
    stats.mutators = state_.shares.report();
    stats.focus = state_.focus.report();
    gather_speed();
    if (progress.is_resuming()) {
        // These are known only once the queue has run again.
        for (const auto figure : {&Stats::edges_found, &Stats::total_edges, &Stats::unstable_edges,
                                  &Stats::corpus_found, &Stats::max_depth})
            stats.*figure = std::max(stats.*figure, earlier_.*figure);
    } else {
        status_.history.add(point_of(stats));
    }
    if (terminal_) status_.crashes = one_of_each_group(state_.findings.crashes());
}

void Reporter::gather_speed() {
    const Sample now{state_.progress.elapsed(), state_.progress.runs};
    const Sample& then = samples_.front();
    status_.stats.execs_per_sec = per_second(now.runs, now.time);
    status_.stats.recent_execs_per_sec = per_second(now.runs - then.runs, now.time - then.time);
    samples_.push_back(now);
    if (samples_.size() > kSecondsBetweenSaves) samples_.pop_front();
}

void Reporter::save(bool with_plot_row) {
    const Stats& stats = status_.stats;
    // afl-whatsup divides by both.
    if (stats.totals.execs_done == 0 ||
        (stats.corpus_count == 0 && stats.activity == Activity::loading))
        return;
    state_.folder.write_stats(stats);
    if (with_plot_row && !state_.progress.is_resuming()) state_.folder.add_plot_row(stats);
    if (std::vector<Bytes> tokens = state_.tokens.learned(); tokens != saved_tokens_) {
        state_.folder.write_tokens(format_dictionary(tokens));
        saved_tokens_ = std::move(tokens);
    }
    if (const std::optional<std::string> solved =
            with_plot_row ? state_.solved.save_if_changed() : std::nullopt)
        state_.folder.write_solved(*solved);
}

}  // namespace branchfuzz
