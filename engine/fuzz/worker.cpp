#include "engine/fuzz/worker.h"

#include <algorithm>
#include <utility>

#include "engine/fuzz/trimmer.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kReruns = 2;
constexpr std::uint64_t kBatchesBetweenLooks = 16;

}  // namespace

Worker::Worker(CampaignState& state, WorkerTracers tracers)
    : state_(state),
      tracers_(std::move(tracers)),
      runner_(state, *tracers_.coverage, std::move(tracers_.examiner)),
      random_(state.options.random_seed) {
    if (tracers_.compares)
        solver_.emplace(std::move(tracers_.compares), state.mutator, state.options.largest_input,
                        state.options.random_seed);
}

void Worker::fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds) {
    runner_.begin({.parent_id = assignment.id}, &assignment);
    if (assignment.solves && solver_) {
        solve(*solver_, assignment, finds);
        return;
    }
    if (++batches_ % kBatchesBetweenLooks == 0) report_mode();
    mutate(assignment);
    try_inputs(mutants_, finds);
    state_.progress.mutating_effort += runner_.effort();
    // An input is not charged for what its finds cost to confirm and trim.
    state_.scheduler.settle(assignment, trial_effort_);
}

void Worker::report_mode() {
    // No other mode changes, and asking an agent may have to wait for its link.
    if (const std::string last = state_.progress.mode().name; last != "snapshot" && last != "fork")
        return;
    Tracer::Description now = tracer().describe();
    state_.progress.set_mode({std::move(now.mode), std::move(now.mode_reason)});
}

void Worker::import(std::span<const Bytes> inputs, const std::string& source,
                    std::vector<Find>& finds) {
    runner_.begin({.source = source});
    try_inputs(inputs, finds);
}

void Worker::solve(Solver& solver, const Scheduler::Assignment& assignment,
                   std::vector<Find>& finds) {
    // A run that logs its compares, with the work on its log.
    constexpr Effort kObservingEffort = 24 * kRunEffort;
    const std::uint64_t observations = solver.solve(
        assignment.parent, {assignment.share, state_.progress.timeout, runner_.cut_off()},
        {std::bind_front(&Worker::compare_paths, this),
         [&](std::span<const Bytes> inputs) { return try_inputs(inputs, finds); },
         [&] { return state_.progress.is_over(); }});
    state_.progress.solving_effort += runner_.effort() + (observations * kObservingEffort);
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
    const auto judge = [&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        if (!outcome.trace_whole || !bitmap_.has_news()) return;
        bitmap_.remember();
        Candidate candidate = candidate_of(inputs[index], outcome, counts);
        candidate.index = index;
        if (state_.coverage.judge(candidate.find.profile) != Novelty::none)
            candidates.push_back(std::move(candidate));
    };
    runner_.screen(inputs, judge);
    trial_effort_ = runner_.effort();

    confirm_coverage(candidates);
    std::vector<Bitmap> bitmaps;
    for (Candidate& candidate : candidates) {
        if (!candidate.repeats) bitmap_.forget_all();
        if (candidate.find.novelty == Novelty::none) continue;
        is_find[candidate.index] = true;
        finds.push_back(std::move(candidate.find));
        bitmaps.push_back(std::move(candidate.bitmap));
    }
    if (runner_.origin().source.empty()) trim(std::span(finds).last(bitmaps.size()), bitmaps);
    return is_find;
}

std::vector<bool> Worker::compare_paths(std::span<const Bytes> inputs) {
    std::vector<bool> is_same(inputs.size());
    if (state_.progress.is_over()) return is_same;
    std::optional<Bitmap> first;
    const ByteView original = inputs.front();
    runner_.run({&original, 1},
                [&](std::size_t, const Outcome&, const EdgeCounts&) { first = bitmap_.bitmap(); });
    if (!first) return is_same;
    is_same.front() = true;
    runner_.screen(inputs.subspan(1), [&](std::size_t index, const Outcome&, const EdgeCounts&) {
        is_same[index + 1] = bitmap_.equals(*first);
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
    runner_.run(inputs, compare, false);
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
        runner_.screen(inputs, [&](std::size_t index, const Outcome& outcome, const EdgeCounts&) {
            const auto [find, proposal] = owners[index];
            if (outcome.trace_whole && bitmap_.equals(bitmaps[find]))
                trimmers[find].accept(proposal);
        });
    }
    for (std::size_t find = 0; find < finds.size(); ++find)
        finds[find].data = trimmers[find].take();
}

}  // namespace branchfuzz
