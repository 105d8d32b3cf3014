#include "engine/fuzz/worker.h"

#include <algorithm>
#include <utility>

#include "engine/fuzz/disk_room.h"
#include "engine/fuzz/trimmer.h"
#include "engine/mutate/dictionary.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kReruns = 2;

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

std::vector<ByteView> views_of(std::span<const Bytes> inputs) {
    return {inputs.begin(), inputs.end()};
}

}  // namespace

CampaignState::CampaignState(const CampaignOptions& given, CampaignFolder& output,
                             const ModuleSet& known)
    : options(given),
      folder(output),
      modules(known),
      progress(given, output),
      findings(output, known, progress),
      scheduler(given.random_seed + 1),
      mutator(given.random_seed, given.tokens, given.largest_input) {
    if (fs::exists(output.tokens_path())) {
        for (const Bytes& token : load_dictionary(output.tokens_path()))
            mutator.add_token(Mutator::Source::compare, token);
    }
    if (given.custom_mutator) custom_mutator.emplace(*given.custom_mutator);
}

std::size_t save_in_queue(CampaignState& state, const Find& find, std::string_view suffix) {
    const std::string notes = find.origin.notes().append(suffix);
    state.known_inputs.add(find.data);
    return with_room(state.progress, [&] { return state.folder.queue().add(find.data, notes).id; });
}

Worker::Worker(CampaignState& state, WorkerTracers tracers)
    : state_(state),
      tracers_(std::move(tracers)),
      bitmap_(state.edges),
      investigator_({std::move(tracers_.examiner), state.modules, state.symbolizer}, state.options,
                    state.progress, state.findings),
      random_(state.options.random_seed) {
    if (tracers_.compares)
        solver_.emplace(std::move(tracers_.compares), state.mutator, state.options.largest_input,
                        state.options.random_seed);
}

/// Counts a run and reads its bitmap. Then calls `on_exit()`, or gives it to the investigator.
template <typename OnExit>
void Worker::take_run(ByteView input, const Outcome& outcome, const EdgeCounts& counts,
                      OnExit on_exit) {
    Progress& progress = state_.progress;
    ++progress.runs;
    if (counts.edges.size() > progress.bitmap_size) progress.bitmap_size = counts.edges.size();
    bitmap_.read(counts);
    effort_ += outcome.kind == Outcome::Kind::timed_out ? kTimeoutEffort
                                                        : effort_of(cost_of(counts), input.size());
    if (outcome.kind == Outcome::Kind::exited) {
        if (!outcome.trace_whole) ++progress.lost_traces;
        on_exit();
    } else {
        last_outcome_ = outcome;
        last_confirmed_ = investigator_.investigate(input, {outcome, counts, tracer()},
                                                    bitmap_.profile(), progress.stamp(origin_));
    }
}

/// Runs the inputs, and calls `on_exit(index, outcome, counts)` for each that exits, with its
/// bitmap in `bitmap_`. If `may_stop`, the campaign's end cuts it short.
template <typename OnExit>
void Worker::run(std::span<const ByteView> inputs, OnExit on_exit, bool may_stop) {
    FunctionSink sink([&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        take_run(inputs[index], outcome, counts, [&] { on_exit(index, outcome, counts); });
        return !may_stop || !state_.progress.is_over();
    });
    tracer().run(inputs, state_.progress.timeout, sink);
}

/// As `run`, for inputs of which most are worthless. One mutant in a hundred of an image claims to
/// be huge, and those would take most of the time. So each is cut off early, and only some of them
/// are run again with the whole timeout.
template <typename OnExit>
void Worker::screen(std::span<const Bytes> inputs, OnExit on_exit) {
    Progress& progress = state_.progress;
    const bool cuts_off = cut_off_ < progress.timeout.load();
    std::vector<std::size_t> slow;
    FunctionSink sink([&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        if (!cuts_off || outcome.kind != Outcome::Kind::timed_out) {
            take_run(inputs[index], outcome, counts, [&] { on_exit(index, outcome, counts); });
        } else if (deserves_more_time(counts)) {
            slow.push_back(index);
        } else {
            ++progress.runs;
            effort_ += kCutOffEffort;
        }
        return !progress.is_over();
    });
    tracer().run(views_of(inputs), cuts_off ? cut_off_ : progress.timeout.load(), sink);

    for (const std::size_t index : slow) {
        if (progress.is_over()) break;
        const ByteView input = inputs[index];
        run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts& counts) {
            on_exit(index, outcome, counts);
        });
    }
}

/// Of a run that was cut off.
bool Worker::deserves_more_time(const EdgeCounts& counts) {
    constexpr std::uint64_t kSampling = 32;
    // It has waited, or the machine has made it wait.
    if (cost_of(counts) < 2 * parent_branches_) return true;
    bitmap_.read(counts);
    const bool has_new_edge =
        bitmap_.has_news() && state_.coverage.judge(bitmap_.profile()) == Novelty::new_edge &&
        state_.findings.timeout_coverage.judge(bitmap_.profile()) == Novelty::new_edge;
    return has_new_edge || ++runs_cut_off_ % kSampling == 0;
}

void Worker::fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds) {
    origin_ = {.parent_id = assignment.id};
    effort_ = trial_effort_ = 0;
    parent_branches_ = assignment.branches;
    cut_off_ = std::min(
        std::chrono::duration_cast<Duration>(state_.progress.cut_off.load() / assignment.share),
        state_.progress.timeout.load());
    if (assignment.solves && solver_) {
        solve(*solver_, assignment, finds);
        return;
    }
    mutate(assignment);
    try_inputs(mutants_, finds);
    state_.progress.mutating_effort += effort_;
    // An input is not charged for what its finds cost to confirm and trim.
    state_.scheduler.settle(assignment, trial_effort_);
}

void Worker::import(std::span<const Bytes> inputs, const std::string& source,
                    std::vector<Find>& finds) {
    origin_ = {.source = source};
    cut_off_ = state_.progress.timeout;
    try_inputs(inputs, finds);
}

void Worker::solve(Solver& solver, const Scheduler::Assignment& assignment,
                   std::vector<Find>& finds) {
    // A run that logs its compares, with the work on its log.
    constexpr Effort kObservingEffort = 24 * kRunEffort;
    const std::uint64_t observations =
        solver.solve(assignment.parent, assignment.share, cut_off_,
                     {std::bind_front(&Worker::compare_paths, this),
                      [&](std::span<const Bytes> inputs) { return try_inputs(inputs, finds); }});
    state_.progress.solving_effort += effort_ + (observations * kObservingEffort);
}

void Worker::mutate(const Scheduler::Assignment& assignment) {
    mutants_.resize(static_cast<std::size_t>(assignment.share * Scheduler::kBatchSize));
    const auto seed = static_cast<std::uint32_t>(random_.below(UINT32_MAX) + state_.progress.runs);
    if (!state_.custom_mutator ||
        !state_.custom_mutator->mutate(assignment.parent, assignment.donors.front(), mutants_,
                                       state_.options.largest_input, seed)) {
        state_.mutator.mutate(assignment.parent, assignment.donors, mutants_);
    }
}

/// Returns which have become finds.
std::vector<bool> Worker::try_inputs(std::span<const Bytes> inputs, std::vector<Find>& finds) {
    std::vector<bool> is_find(inputs.size());
    if (state_.progress.is_over()) return is_find;
    std::vector<Candidate> candidates;
    screen(inputs, [&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        if (!outcome.trace_whole || !bitmap_.has_news()) return;
        bitmap_.remember();
        Candidate candidate = candidate_of(inputs[index], outcome, counts);
        candidate.index = index;
        if (state_.coverage.judge(candidate.find.profile) != Novelty::none)
            candidates.push_back(std::move(candidate));
    });
    trial_effort_ = effort_;

    confirm_coverage(candidates);
    std::vector<Bitmap> bitmaps;
    for (Candidate& candidate : candidates) {
        if (!candidate.repeats) bitmap_.forget_all();
        if (candidate.find.novelty == Novelty::none) continue;
        is_find[candidate.index] = true;
        finds.push_back(std::move(candidate.find));
        bitmaps.push_back(std::move(candidate.bitmap));
    }
    if (origin_.source.empty()) trim(std::span(finds).last(bitmaps.size()), bitmaps);
    return is_find;
}

std::vector<bool> Worker::compare_paths(std::span<const Bytes> inputs) {
    std::vector<bool> is_same(inputs.size());
    if (state_.progress.is_over()) return is_same;
    std::optional<Bitmap> first;
    screen(inputs, [&](std::size_t index, const Outcome&, const EdgeCounts&) {
        if (index == 0) first = bitmap_.bitmap();
        is_same[index] = first && bitmap_.equals(*first);
    });
    return is_same;
}

Worker::SeedTrial Worker::try_seed(ByteView input, const Provenance& origin) {
    origin_ = origin;
    std::optional<Candidate> candidate;
    run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts& counts) {
        candidate = candidate_of(input, outcome, counts);
    });
    if (!candidate) return {std::nullopt, last_outcome_, last_confirmed_};
    // A seed is the user's choice, so it stays even if its reruns go wrong.
    if (state_.coverage.judge(candidate->find.profile) != Novelty::none)
        confirm_coverage({&*candidate, 1});
    return {std::move(candidate->find)};
}

void Worker::investigate_seed(ByteView input, const std::string& name, const Outcome& outcome,
                              const EdgeCounts& counts) {
    bitmap_.read(counts);
    investigator_.investigate(input, {outcome, counts, tracer()}, bitmap_.profile(),
                              state_.progress.stamp({.seed_name = name}));
}

void Worker::recall_hang(ByteView input) {
    FunctionSink sink([&](std::size_t, const Outcome&, const EdgeCounts& counts) {
        bitmap_.read(counts);
        state_.findings.hang_coverage.add(bitmap_.profile());
        return true;
    });
    tracer().run({&input, 1}, state_.progress.timeout, sink);
}

Worker::Candidate Worker::candidate_of(ByteView input, const Outcome& outcome,
                                       const EdgeCounts& counts) {
    Find find{.data = {input.begin(), input.end()},
              .profile = bitmap_.profile(),
              .origin = state_.progress.stamp(origin_),
              .duration = outcome.duration};
    find.profile.cost = cost_of(counts);
    return {std::move(find), bitmap_.bitmap()};
}

/// Runs each input again, and marks the edges that vary. Then, for each that repeats, adds its
/// coverage to the campaign's map and sets its novelty.
void Worker::confirm_coverage(std::span<Candidate> candidates) {
    std::vector<ByteView> inputs;
    for (const Candidate& candidate : candidates)
        inputs.insert(inputs.end(), kReruns, candidate.find.data);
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
    run(inputs, compare, false);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        Candidate& candidate = candidates[i];
        candidate.repeats = good_reruns[i] == kReruns;
        if (candidate.repeats) candidate.find.novelty = state_.coverage.add(candidate.find.profile);
    }
}

void Worker::trim(std::span<Find> finds, std::span<const Bitmap> bitmaps) {
    std::vector<Trimmer> trimmers;
    for (const Find& find : finds)
        trimmers.emplace_back(find.data, find.novelty == Novelty::new_edge ? 3 : 1);
    while (!state_.progress.is_over()) {
        std::vector<Bytes> inputs;
        std::vector<std::pair<std::size_t, std::size_t>> owners;
        for (std::size_t find = 0; find < finds.size(); ++find) {
            std::vector<Bytes> proposals = trimmers[find].propose();
            for (std::size_t i = 0; i < proposals.size(); ++i) owners.emplace_back(find, i);
            std::ranges::move(proposals, std::back_inserter(inputs));
        }
        if (inputs.empty()) break;
        screen(inputs, [&](std::size_t index, const Outcome& outcome, const EdgeCounts&) {
            const auto [find, proposal] = owners[index];
            if (outcome.trace_whole && bitmap_.equals(bitmaps[find]))
                trimmers[find].accept(proposal);
        });
    }
    for (std::size_t find = 0; find < finds.size(); ++find)
        finds[find].data = trimmers[find].take();
}

}  // namespace branchfuzz
