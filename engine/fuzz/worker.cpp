#include "engine/fuzz/worker.h"

#include <algorithm>
#include <utility>

#include "engine/feedback/snapshot_check.h"
#include "engine/fuzz/trimmer.h"
#include "engine/mutate/input_size.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kReruns = 2;
constexpr std::uint64_t kBatchesBetweenLooks = 16;

}  // namespace

Worker::Worker(CampaignState& state, WorkerTracers tracers)
    : state_(state),
      tracers_(std::move(tracers)),
      runner_(state, *tracers_.coverage, std::move(tracers_.examiner),
              [this](ByteView input, const Outcome& outcome) { races_.note(input, outcome); }),
      random_(state.options.random_seed) {
    if (tracers_.compares)
        solver_.emplace(std::move(tracers_.compares), state.mutator, state.options.largest_input,
                        state.options.random_seed);
}

void Worker::warm_up_solver(ByteView input) {
    if (solver_) solver_->warm_up(input, state_.options.timeout);
}

void Worker::follow_snapshot_check() {
    if (!state_.snapshots_differ || std::exchange(has_given_up_snapshots_, true)) return;
    tracer().give_up_snapshots(kSnapshotsDiffer);
    if (solver_) solver_->give_up_snapshots(kSnapshotsDiffer);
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
    mutate(assignment, parent);
    try_inputs(mutants_, finds);
    state_.progress.mutating_effort += runner_.effort();
    // An input is not charged for what its finds cost to confirm and trim.
    state_.scheduler.settle(assignment, trial_effort_);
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
    if (has_new_edge) try_inputs({&slow.data, 1}, finds);
    trim(finds);
}

void Worker::report_mode() {
    Tracer::Description now = tracer().describe();
    state_.progress.set_mode({now.mode, std::move(now.mode_reason)});
}

void Worker::import(std::span<const Bytes> inputs, const std::string& source,
                    std::vector<Find>& finds) {
    runner_.begin({.source = source});
    depth_ = 0;
    try_inputs(inputs, finds);
}

void Worker::solve(Solver& solver, const Scheduler::Assignment& assignment, ByteView parent,
                   std::vector<Find>& finds) {
    // A run that logs its compares, with the work on its log.
    constexpr Effort kObservingEffort = 24 * kRunEffort;
    Solver::Limits limits{assignment.share, state_.progress.timeout, runner_.cut_off()};
    // One input must not take most of a short campaign.
    if (state_.progress.are_runs_slow())
        limits.total = std::min(limits.total, state_.progress.elapsed() / 8);
    const std::uint64_t observations = solver.solve(
        parent, limits,
        {std::bind_front(&Worker::compare_paths, this, parent),
         [&](std::span<const Bytes> inputs) { return try_inputs(inputs, finds); },
         // A large find is not held while another is looked for. It gets a turn of its own.
         [&] { return state_.progress.is_over() || !untrimmed_.empty(); }});
    state_.progress.solving_effort += runner_.effort() + (observations * kObservingEffort);
}

void Worker::mutate(const Scheduler::Assignment& assignment, ByteView parent) {
    mutants_.resize(std::min(most_variants(parent.size()),
                             static_cast<std::size_t>(assignment.share * Scheduler::kBatchSize)));
    const auto seed = static_cast<std::uint32_t>(random_.below(UINT32_MAX) + state_.progress.runs);
    if (!state_.custom_mutator ||
        !state_.custom_mutator->mutate(parent, assignment.donors.front(), mutants_,
                                       state_.options.largest_input, seed)) {
        state_.mutator.mutate(parent, assignment.donors, mutants_);
    }
}

/// Returns which have become finds. `trim` must follow if the first input is large.
std::vector<bool> Worker::try_inputs(std::span<const Bytes> inputs, std::vector<Find>& finds) {
    std::vector<bool> is_find(inputs.size());
    trial_effort_ = 0;
    for (std::size_t done = 0; done < inputs.size() && !state_.progress.is_over();) {
        const std::size_t count = std::min(inputs.size() - done, most_at_once());
        std::vector<Candidate> waiting = find_candidates(inputs.subspan(done, count));
        while (!waiting.empty()) {
            for (const std::size_t index : confirm_some(waiting, finds))
                is_find[done + index] = true;
            // A large one waits until its parent and its mutant are out of memory.
            if (inputs.front().size() > kLargestSmallInput) continue;
            trim(finds);
            admit_finds(state_, finds);
        }
        done += count;
        if (inputs.front().size() <= kLargestSmallInput) races_.seek();
    }
    return is_find;
}

std::vector<Worker::Candidate> Worker::find_candidates(std::span<const Bytes> inputs) {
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
    trial_effort_ += runner_.effort() - before;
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

/// Three levels take 14 runs or more, which a slow program spends better on mutants.
unsigned Worker::trimming_levels(const Find& find) const {
    const Duration run_time = state_.options.must_repeat ? Duration{} : runner_.run_time();
    if (run_time >= std::chrono::milliseconds(100)) return 0;
    return find.novelty == Novelty::new_edge && run_time < std::chrono::milliseconds(5) ? 3 : 1;
}

std::vector<bool> Worker::compare_paths(ByteView original, std::span<const Bytes> variants) {
    std::vector<bool> is_same(variants.size());
    if (state_.progress.is_over()) return is_same;
    std::optional<Bitmap> first;
    runner_.run({&original, 1},
                [&](std::size_t, const Outcome&, const EdgeCounts&) { first = bitmap_.bitmap(); });
    if (!first) return is_same;
    runner_.screen(variants, [&](std::size_t index, const Outcome&, const EdgeCounts&) {
        is_same[index] = bitmap_.equals(*first);
    });
    return is_same;
}

std::optional<Find> Worker::try_seed(ByteView input, const Provenance& origin) {
    runner_.begin(origin);
    std::optional<Candidate> candidate;
    runner_.run({&input, 1}, [&](std::size_t, const Outcome& outcome, const EdgeCounts& counts) {
        candidate = candidate_of(input, outcome, counts);
    });
    if (!candidate) return std::nullopt;
    state_.progress.run_time = runner_.run_time();
    // A seed is the user's choice, so it stays even if its reruns go wrong.
    if (state_.coverage.judge(candidate->find.profile) != Novelty::none)
        confirm_coverage({&*candidate, 1});
    return std::move(candidate->find);
}

Worker::Candidate Worker::candidate_of(ByteView input, const Outcome& outcome,
                                       const EdgeCounts& counts) {
    Find find{.data = {input.begin(), input.end()},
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
    runner_.run(inputs, compare, false);
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        Candidate& candidate = candidates[i];
        candidate.repeats = good_reruns[i] == kReruns;
        if (candidate.repeats) candidate.find.novelty = state_.coverage.add(candidate.find.profile);
    }
}

void Worker::trim(std::vector<Find>& all) {
    const std::vector<Bitmap> bitmaps = std::exchange(untrimmed_, {});
    std::vector<Trimmer> trimmers;
    for (Find& find : std::span(all).last(bitmaps.size()))
        trimmers.emplace_back(find.data, trimming_levels(find));

    std::vector<Bytes> inputs;
    std::vector<std::pair<std::size_t, std::size_t>> owners;
    std::size_t bytes = 0;
    const auto run_proposals = [&] {
        runner_.screen(inputs, [&](std::size_t index, const Outcome& outcome, const EdgeCounts&) {
            const auto [find, proposal] = owners[index];
            if (outcome.trace_whole && bitmap_.equals(bitmaps[find]))
                trimmers[find].accept(proposal);
        });
        inputs.clear();
        owners.clear();
        bytes = 0;
    };
    for (bool goes_on = true; std::exchange(goes_on, false); run_proposals()) {
        for (std::size_t find = 0; find < trimmers.size(); ++find) {
            const std::size_t count = trimmers[find].propose();
            for (std::size_t i = 0; i < count && !state_.progress.is_over(); ++i) {
                goes_on = true;
                owners.emplace_back(find, i);
                bytes += inputs.emplace_back(trimmers[find].proposal(i)).size();
                if (bytes > kLargestSmallInput) run_proposals();
            }
        }
    }
}

}  // namespace branchfuzz
