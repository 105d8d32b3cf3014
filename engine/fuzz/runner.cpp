#include "engine/fuzz/runner.h"

namespace branchfuzz {
namespace {

template <typename Function>
class FunctionSink final : public TraceSink {
public:
    explicit FunctionSink(Function function) : function_(std::move(function)) {}

    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& counts) override {
        return function_(index, outcome, counts);
    }

private:
    Function function_;
};

}  // namespace

Runner::Runner(CampaignState& state, Tracer& tracer, ExaminerTracers examiner, Listener listener)
    : state_(state),
      tracer_(tracer),
      bitmap_(state.edges),
      investigator_({std::move(examiner), state.modules, state.symbolizer}, state.options,
                    state.progress, state.findings),
      listener_(std::move(listener)) {}

void Runner::begin(Provenance origin, const Scheduler::Assignment* parent) {
    origin_ = std::move(origin);
    effort_ = 0;
    // What is calibrated on our own seeds says nothing of another fuzzer's inputs.
    cut_off_ = timeout_ =
        parent != nullptr ? state_.progress.timeout.load() : state_.options.timeout;
    if (parent == nullptr) return;
    parent_branches_ = parent->branches;
    cut_off_ = std::min(cut_off_, std::chrono::duration_cast<Duration>(
                                      state_.progress.cut_off.load() / parent->share));
}

void Runner::begin_in_full(Provenance origin) {
    begin(std::move(origin));
    cut_off_ = timeout_ = state_.progress.timeout;
}

void Runner::run(std::span<const ByteView> inputs, const OnExit& on_exit, bool may_stop) {
    FunctionSink sink([&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        if (take(inputs[index], outcome, counts)) on_exit(index, outcome, counts);
        return !may_stop || !state_.progress.is_over();
    });
    tracer_.run(inputs, timeout_, sink);
}

void Runner::screen(std::span<const Mutant> mutants, const OnExit& on_exit) {
    const std::vector<ByteView> inputs = views_of(mutants);
    Progress& progress = state_.progress;
    const bool cuts_off = cut_off_ < timeout_;
    std::vector<std::size_t> slow;
    FunctionSink sink([&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        origin_.description = mutants[index].description;
        if (!cuts_off || outcome.kind != Outcome::Kind::timed_out) {
            if (take(inputs[index], outcome, counts)) on_exit(index, outcome, counts);
        } else if (deserves_more_time(counts)) {
            slow.push_back(index);
        } else {
            ++progress.runs;
            // To make the next process takes about as long again.
            effort_ += std::max(kCutOffEffort, progress.effort_for(2 * cut_off_));
            postpone(inputs[index], counts);
        }
        return !progress.is_over();
    });
    if (!progress.is_over()) tracer_.run(inputs, cut_off_, sink);

    for (const std::size_t index : slow) {
        if (progress.is_over()) break;
        const ByteView input = inputs[index];
        origin_.description = mutants[index].description;
        constexpr unsigned kMostDoubts = 64;
        doubts_needed_ = std::min(2 * doubts_needed_, kMostDoubts);
        run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts& counts) {
            if (outcome.real_time() < cut_off_ / 2) doubts_needed_ = 1;
            on_exit(index, outcome, counts);
        });
    }
    origin_.description.clear();
}

void Runner::run_seeded(std::span<const ByteView> inputs, std::span<const Schedule> schedules,
                        const std::function<void(std::size_t)>& on_timeout) {
    FunctionSink sink([&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        count(inputs[index], outcome, counts);
        if (outcome.kind == Outcome::Kind::timed_out) {
            on_timeout(index);
        } else if (outcome.kind != Outcome::Kind::exited) {
            Provenance origin = state_.progress.stamp(origin_);
            origin.schedule = schedules[index];
            investigator_.investigate(inputs[index], {outcome, counts, tracer_}, bitmap_.profile(),
                                      origin);
        }
        return !state_.progress.is_over();
    });
    tracer_.run(inputs, timeout_, sink, schedules);
}

bool Runner::times_out(ByteView input, Schedule schedule) {
    ++state_.progress.runs;
    return run_for_outcome(tracer_, input, state_.options.timeout, schedule).kind ==
           Outcome::Kind::timed_out;
}

/// Adds the run to the figures, and reads its bitmap.
void Runner::count(ByteView input, const Outcome& outcome, const EdgeCounts& counts) {
    Progress& progress = state_.progress;
    ++progress.runs;
    if (counts.edges.size() > progress.bitmap_size) progress.bitmap_size = counts.edges.size();
    bitmap_.read(counts);
    const CampaignOptions& options = state_.options;
    if (outcome.kind == Outcome::Kind::timed_out) {
        effort_ += std::max(kTimeoutEffort, progress.effort_for(timeout_));
        return;
    }
    // Only the time shows what a second snapshot has saved. A branch takes about a nanosecond.
    const bool goes_by_time = options.takes_messages && !options.must_repeat;
    const std::uint64_t work =
        goes_by_time ? static_cast<std::uint64_t>(outcome.real_time().count()) : cost_of(counts);
    effort_ += std::max(effort_of(work, input, options.takes_messages),
                        progress.effort_for(outcome.real_time()));
}

/// Returns whether it has exited.
bool Runner::take(ByteView input, const Outcome& outcome, const EdgeCounts& counts) {
    Progress& progress = state_.progress;
    count(input, outcome, counts);
    if (outcome.kind != Outcome::Kind::exited) {
        last_failure_ = {
            outcome, investigator_.investigate(input, {outcome, counts, tracer_}, bitmap_.profile(),
                                               progress.stamp(origin_))};
    }
    if (!outcome.has_exited()) return false;
    if (!outcome.trace_whole) ++progress.lost_traces;
    run_time_ += (outcome.real_time() - run_time_) / (run_time_ == Duration{} ? 1 : 16);
    listener_(input, outcome);
    return true;
}

/// Of a run that was cut off.
bool Runner::deserves_more_time(const EdgeCounts& counts) {
    // The machine may have made it wait. But so do a huge allocation and code that is not covered,
    // so that is believed less often after each run that has proved slow.
    if (cost_of(counts) <= 2 * parent_branches_ && ++doubts_ >= doubts_needed_) {
        doubts_ = 0;
        return true;
    }
    bitmap_.read(counts);
    if (!bitmap_.has_news()) return false;
    const Profile profile = bitmap_.profile();
    return state_.coverage.judge(profile) != Novelty::none &&
           cut_off_coverage_.add(profile) != Novelty::none;
}

/// Of a run that was cut off, and whose bitmap has been read.
void Runner::postpone(ByteView input, const EdgeCounts& counts) {
    constexpr std::uint64_t kSampling = 32;
    Findings& findings = state_.findings;
    // One that is in the loop of a saved hang, by ways that saved hangs took, is that hang again.
    const bool is_repeat = findings.slow_inputs.is_in_loop_of_hang(counts) &&
                           findings.hang_coverage.judge(bitmap_.profile()) != Novelty::new_edge;
    if (!is_repeat || ++repeats_of_hangs_ % kSampling == 0)
        findings.slow_inputs.postpone({{input.begin(), input.end()}, origin_}, counts);
}

void Runner::investigate_seed(ByteView input, const std::string& name, const Outcome& outcome,
                              const EdgeCounts& counts) {
    bitmap_.read(counts);
    investigator_.investigate(input, {outcome, counts, tracer_}, bitmap_.profile(),
                              state_.progress.stamp({.seed_name = name}));
}

void Runner::recall_hang(ByteView input) {
    FunctionSink sink([&](std::size_t, const Outcome&, const EdgeCounts& counts) {
        bitmap_.read(counts);
        state_.findings.hang_coverage.add(bitmap_.profile());
        state_.findings.slow_inputs.note_hang(counts);
        return true;
    });
    tracer_.run({&input, 1}, state_.progress.timeout, sink);
}

}  // namespace branchfuzz
