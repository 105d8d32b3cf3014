#include "engine/fuzz/worker.h"

#include <algorithm>
#include <utility>

#include "engine/feedback/snapshot_check.h"
#include "engine/fuzz/message_solving.h"
#include "engine/fuzz/path_probe.h"
#include "engine/mutate/input_size.h"
#include "engine/mutate/text_pieces.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kReruns = 2;
constexpr std::uint64_t kBatchesBetweenLooks = 16;

}  // namespace

Worker::Worker(CampaignState& state, WorkerTracers tracers, std::size_t number)
    : state_(state),
      tracers_(std::move(tracers)),
      runner_(state, *tracers_.coverage, std::move(tracers_.examiner),
              [this](ByteView input, const Outcome& outcome) { races_.note(input, outcome); }),
      // A resume must not make the same mutants again.
      random_(state.options.random_seed ^ (number << 56) ^
              (state.progress.totals().execs_done << 8)),
      mutators_(state, std::bind_front(&Worker::mend, this), std::bind_front(&Worker::hear, this),
                random_.below(SIZE_MAX)) {
    if (tracers_.compares && state.options.solves)
        solver_.emplace(std::move(tracers_.compares), state.tokens, state.options.largest_input,
                        random_.below(SIZE_MAX));
}

void Worker::warm_up_solver(ByteView input) {
    if (solver_) solver_->observer().warm_up(input, state_.options.timeout);
}

void Worker::follow_snapshot_check() {
    if (!state_.snapshots_differ || std::exchange(has_given_up_snapshots_, true)) return;
    tracer().give_up_snapshots(kSnapshotsDiffer);
    if (solver_) solver_->observer().give_up_snapshots(kSnapshotsDiffer);
}

void Worker::fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds) {
    runner_.begin({.parent_id = assignment.id}, &assignment);
    depth_ = assignment.depth + 1;
    if (assignment.file.empty()) {
        work_on(assignment, assignment.parent, finds);
    } else {
        work_on(assignment, read_file(assignment.file, state_.options.largest_input), finds);
        mutants_.clear();
    }
    trim(finds);
    races_.seek();
    state_.progress.run_time = runner_.run_time();
}

void Worker::work_on(const Scheduler::Assignment& assignment, ByteView parent,
                     std::vector<Find>& finds) {
    sight_.tick(parent, state_.options.timeout);
    if (assignment.solves && solver_) {
        solve(*solver_, assignment, parent, finds);
        return;
    }
    if (++batches_ % kBatchesBetweenLooks == 0 || most_at_once() < Scheduler::kBatchSize)
        report_mode();
    mutate(assignment, parent, finds);
}

void Worker::finish(const SlowInputs::Item& slow, std::vector<Find>& finds) {
    if (slow.timed_out) {
        runner_.investigator().finish_timeout(slow.data, *slow.timed_out, slow.origin);
        return;
    }
    runner_.begin_in_full(slow.origin);
    depth_ = 1;
    // Most only have higher counts, and would fill the corpus with slow inputs.
    bool has_new_edge = false;
    const ByteView input = slow.data;
    runner_.run({&input, 1}, [&](std::size_t, const Outcome&, const EdgeCounts&) {
        has_new_edge =
            bitmap_.has_news() && state_.coverage.judge(bitmap_.profile()) == Novelty::new_edge;
    });
    if (has_new_edge) try_inputs(std::array{Mutant{slow.data}}, finds);
    trim(finds);
}

void Worker::report_mode() {
    Tracer::Description now = tracer().describe();
    state_.progress.set_mode({now.mode, std::move(now.mode_reason)});
}

void Worker::import(std::vector<Bytes> inputs, const std::string& source,
                    std::vector<Find>& finds) {
    runner_.begin({.source = source});
    depth_ = 0;
    std::vector<Mutant> imported;
    imported.reserve(inputs.size());
    for (Bytes& input : inputs) imported.push_back({std::move(input)});
    try_inputs(imported, finds);
}

void Worker::solve(Solver& solver, const Scheduler::Assignment& assignment, ByteView parent,
                   std::vector<Find>& finds) {
    has_solved_ = true;
    Progress& progress = state_.progress;
    const Duration start = progress.elapsed();
    Observer::Limits limits = solving_limits(assignment.share);
    // Sums of unknown kinds are mended from their compares, wherever those are.
    if (assignment.is_aimed && !assignment.layout->has_other_sums)
        limits.narrow = std::bind_front(&Focus::keep_nearest, &state_.focus);
    PathProbe probe(runner_, parent);
    const auto try_finished = [&](std::vector<Mutant>& inputs) {
        const std::size_t count = inputs.size();
        mutators_.finish(inputs);
        const std::vector<bool> is_find = try_inputs(inputs, finds);
        return is_find.size() == count ? is_find : std::vector<bool>(count);
    };
    const auto losses = [&](std::span<const Mutant> variants) {
        const Effort before = runner_.effort();
        std::vector<Mutant> novel;
        std::vector<double> lost = probe.losses(variants, novel);
        progress.learning_effort += runner_.effort() - before;
        // Their layouts are guesses.
        for (Mutant& each : novel)
            std::erase_if(each.layout.fields,
                          [](const Field& field) { return field.sum == nullptr; });
        try_finished(novel);
        return lost;
    };
    const Solver::Trials trials{std::bind_front(&PathProbe::same_buckets, &probe), losses,
                                try_finished, limits.is_over};
    const Solve solve_part = [&](ByteView part, Layout& known, const Observer::Limits& own_limits,
                                 const Solver::Trials& own_trials) {
        if (assignment.is_quick) return solver.solve_quickly(part, known, own_limits, own_trials);
        const std::size_t runs = learning_runs(assignment, part);
        // The search for sums makes few runs, but takes the time of some hundred.
        if (runs != 0)
            progress.learning_effort += std::min<Effort>(part.size(), 2048) / 4 * kRunEffort;
        solver.solve(part, known, runs, own_limits, own_trials);
    };
    Layout layout = *assignment.layout;
    // A quick solving must not stand for a whole one.
    KnownInputs none;
    state_.options.takes_messages
        ? solve_messages(parent, hear(parent), layout, limits, trials,
                         assignment.is_quick ? none : state_.solved_exchanges,
                         state_.options.largest_input, solve_part)
        : solve_part(parent, layout, limits, trials);
    if (!assignment.is_quick) {
        if (!progress.is_over()) state_.solved.add(parent, layout);
        state_.scheduler.set_layout(assignment, std::move(layout));
    }
    // The work on the logs is dear beside a quick program's runs.
    progress.solving_effort += std::max(runner_.effort() + take_observing_effort(assignment),
                                        progress.effort_for(progress.elapsed() - start));
}

Observer::Limits Worker::solving_limits(double share) const {
    Observer::Limits limits{share, state_.progress.timeout, runner_.cut_off()};
    // One input must not take most of a short campaign.
    if (state_.progress.are_runs_slow())
        limits.total = std::min(limits.total, state_.progress.elapsed() / 8);
    // Nor must the many variants of a dear message, such as a login.
    if (!state_.options.must_repeat)
        limits.for_each_message = std::chrono::milliseconds(500) + (state_.progress.elapsed() / 64);
    // A large find is not held while another is looked for. It gets a turn of its own.
    limits.is_over = [this] { return state_.progress.is_over() || !untrimmed_.empty(); };
    return limits;
}

/// For the input's layout. Seeds get a start, and other inputs a fiftieth of the effort. Text has
/// none.
std::size_t Worker::learning_runs(const Scheduler::Assignment& assignment, ByteView parent) const {
    constexpr double kMostRuns = 2048;
    constexpr Effort kStart = 50'000 * kRunEffort;
    const Progress& progress = state_.progress;
    const bool is_seed = assignment.depth == 0;
    const auto is_control = [](int byte) {
        return std::iscntrl(byte) != 0 && std::isspace(byte) == 0;
    };
    const bool is_text =
        is_seed ? std::ranges::none_of(parent, is_control) : looks_like_text(parent);
    if (is_text ||
        progress.learning_effort >= (is_seed ? kStart : 0) + (progress.mutating_effort / 50))
        return 0;
    const auto runs = static_cast<std::size_t>(kMostRuns * assignment.share);
    return progress.are_runs_slow()
               ? std::min<std::size_t>(runs, progress.elapsed() / 8 / progress.run_time.load())
               : runs;
}

void Worker::mutate(const Scheduler::Assignment& assignment, ByteView parent,
                    std::vector<Find>& finds) {
    mutants_.resize(std::min(most_variants(parent.size()),
                             static_cast<std::size_t>(assignment.share * Scheduler::kBatchSize)));
    const std::size_t wanted = mutants_.size();
    const Duration start = state_.progress.elapsed() - hearing_time_;
    const std::size_t mutator = mutators_.mutate({parent, *assignment.layout, assignment.position},
                                                 assignment.donors, mutants_);
    Duration waited = state_.progress.elapsed() - hearing_time_ - start;
    const Effort mending = take_observing_effort(assignment);
    Mutator& chosen = mutators_.at(mutator);
    yield_ = {};
    while (true) {
        mutators_.finish(mutants_);
        const std::vector<bool> is_find = try_inputs(mutants_, finds, !chosen.has_more());
        if (!chosen.has_more() || state_.progress.is_over()) break;
        for (std::size_t i = is_find.size(); i > 0; --i) {
            if (!is_find[i - 1]) mutants_.erase(mutants_.begin() + static_cast<long>(i - 1));
        }
        const Duration asked = state_.progress.elapsed();
        chosen.go_on(mutants_);
        waited += state_.progress.elapsed() - asked;
    }
    if (yield_.runs == 0) {
        // A library may pass over every input, and the campaign must still come to its last run.
        mutants_.assign(1, {{parent.begin(), parent.end()}});
        try_inputs(mutants_, finds);
    }
    if (!state_.options.must_repeat) mutators_.note_run_time(runner_.run_time());
    state_.progress.mutating_effort += runner_.effort() + mending;
    yield_.effort += mending;
    state_.scheduler.settle(assignment, yield_.effort);
    // A library that is slow, or makes little, must not look cheap.
    const Effort usual = effort_of(assignment.branches, parent, state_.options.takes_messages);
    if (yield_.runs == 1) yield_.effort = wanted * usual;
    if (!state_.options.must_repeat && mending == 0 && runner_.run_time() > Duration{})
        yield_.effort += waited / runner_.run_time() * usual;
    state_.shares.credit(mutator, yield_);
}

void Worker::mend(const Parent& parent, std::span<Mutant> mutants) {
    // Until it has solved an input, another thread may be starting the solver.
    if (has_solved_ && solver_) solver_->mend(parent, mutants, solving_limits(1));
}

Conversation Worker::hear(ByteView input) {
    const Duration start = state_.progress.elapsed();
    Conversation heard;
    runner_.run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts&) {
        heard = outcome.conversation;
    });
    hearing_time_ += state_.progress.elapsed() - start;
    return heard;
}

/// What logged runs have cost since the last call, with the work on their logs.
Effort Worker::take_observing_effort(const Scheduler::Assignment& assignment) {
    const std::uint64_t runs = solver_ ? solver_->observer().runs() : 0;
    // Only one message of a list is logged, and seldom a dear one such as a login.
    const Effort branches = state_.options.takes_messages
                                ? std::min<Effort>(assignment.branches, kRunEffort)
                                : assignment.branches;
    return (runs - std::exchange(observations_, runs)) * ((8 * kRunEffort) + (32 * branches));
}

/// Returns which have become finds. `trim` must follow if the first input is large, or unless
/// `may_trim`.
std::vector<bool> Worker::try_inputs(std::span<const Mutant> inputs, std::vector<Find>& finds,
                                     bool may_trim) {
    std::vector<bool> is_find(inputs.size());
    for (std::size_t done = 0; done < inputs.size() && !state_.progress.is_over();) {
        const std::size_t count = std::min(inputs.size() - done, most_at_once());
        std::vector<Candidate> waiting = find_candidates(inputs.subspan(done, count));
        while (!waiting.empty()) {
            for (const std::size_t index : confirm_some(waiting, finds))
                is_find[done + index] = true;
            // A large one waits until its parent and its mutant are out of memory.
            if (inputs.front().data.size() > kLargestSmallInput || !may_trim) continue;
            trim(finds);
            admit_finds(state_, finds);
        }
        done += count;
        if (inputs.front().data.size() <= kLargestSmallInput) races_.seek();
    }
    return is_find;
}

std::vector<Worker::Candidate> Worker::find_candidates(std::span<const Mutant> inputs) {
    std::vector<Candidate> candidates;
    const auto judge = [&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        if (!outcome.trace_whole || !bitmap_.has_news()) return;
        bitmap_.remember();
        Candidate candidate = candidate_of(inputs[index], outcome, counts);
        candidate.index = index;
        if (state_.coverage.judge(candidate.find.profile) != Novelty::none)
            candidates.push_back(std::move(candidate));
    };
    const Effort before = runner_.effort();
    runner_.screen(inputs, judge);
    yield_.runs += inputs.size();
    yield_.effort += runner_.effort() - before;
    return candidates;
}

/// Takes as many from `waiting` as can be rerun and trimmed at once, and returns the indices of
/// those that have become finds.
std::vector<std::size_t> Worker::confirm_some(std::vector<Candidate>& waiting,
                                              std::vector<Find>& finds) {
    constexpr std::size_t kRunsForAFind = 8;
    const std::span<Candidate> candidates =
        std::span(waiting).first(std::min(waiting.size(), 1 + (most_at_once() / kRunsForAFind)));
    confirm_coverage(candidates);
    std::vector<std::size_t> indices;
    for (Candidate& candidate : candidates) {
        if (!candidate.repeats) bitmap_.forget_all();
        if (candidate.find.novelty == Novelty::none) continue;
        ++(candidate.find.novelty == Novelty::new_edge ? yield_.new_edges : yield_.new_counts);
        indices.push_back(candidate.index);
        finds.push_back(std::move(candidate.find));
        if (runner_.origin().source.empty()) untrimmed_.push_back(std::move(candidate.bitmap));
    }
    waiting.erase(waiting.begin(), waiting.begin() + std::ssize(candidates));
    return indices;
}

/// A find waits for the inputs that run with it, so those of a slow program go a few at a time.
std::size_t Worker::most_at_once() const {
    constexpr Duration kLongestWait = std::chrono::milliseconds(250);
    if (state_.options.must_repeat) return SIZE_MAX;
    return runner_.run_time() == Duration{} ? 1 : 1 + (kLongestWait / runner_.run_time());
}

std::optional<Find> Worker::try_seed(ByteView input, const Provenance& origin) {
    runner_.begin(origin);
    std::optional<Candidate> candidate;
    runner_.run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts& counts) {
        candidate = candidate_of({{input.begin(), input.end()}}, outcome, counts);
    });
    if (!candidate) return std::nullopt;
    state_.progress.run_time = runner_.run_time();
    // A seed is the user's choice, so it stays even if its reruns go wrong.
    if (state_.coverage.judge(candidate->find.profile) != Novelty::none)
        confirm_coverage({&*candidate, 1});
    return std::move(candidate->find);
}

Worker::Candidate Worker::candidate_of(Mutant input, const Outcome& outcome,
                                       const EdgeCounts& counts) {
    Find find{.input = std::move(input),
              .profile = bitmap_.profile(),
              .origin = state_.progress.stamp(runner_.origin()),
              .duration = outcome.duration,
              .depth = depth_};
    find.profile.cost = cost_of(counts);
    return {std::move(find), bitmap_.bitmap()};
}

/// Runs each input again, and marks the edges that vary. Then, for each that repeats, adds its
/// coverage to the campaign's map and sets its novelty.
void Worker::confirm_coverage(std::span<Candidate> candidates) {
    std::vector<ByteView> inputs;
    for (const Candidate& candidate : candidates)
        inputs.insert(inputs.end(), kReruns, candidate.find.input.data);
    std::vector<std::size_t> good_reruns(candidates.size());
    const auto compare = [&](std::size_t index, const Outcome& outcome, const EdgeCounts&) {
        if (!outcome.trace_whole) return;
        Candidate& candidate = candidates[index / kReruns];
        ++good_reruns[index / kReruns];
        candidate.find.duration = std::min(candidate.find.duration, outcome.duration);
        if (!bitmap_.equals(candidate.bitmap)) {
            state_.coverage.mark_unstable(bitmap_.differences(candidate.bitmap));
        }
    };
    runner_.run(inputs, compare, false);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        Candidate& candidate = candidates[i];
        candidate.repeats = good_reruns[i] == kReruns;
        if (!candidate.repeats) continue;
        candidate.bitmap =
            trimmer_.what_to_keep(std::move(candidate.bitmap), candidate.find.profile);
        candidate.find.novelty = state_.coverage.add(candidate.find.profile);
    }
}

void Worker::trim(std::vector<Find>& all) {
    std::vector<Bitmap> kept = std::exchange(untrimmed_, {});
    const std::span<Find> finds = std::span(all).last(kept.size());
    for (std::size_t i = 0; i < finds.size() && !state_.progress.is_over(); ++i)
        trimmer_.trim(finds[i], std::move(kept[i]));
}

}  // namespace branchfuzz
