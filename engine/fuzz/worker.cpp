#include "engine/fuzz/worker.h"

#include <algorithm>
#include <utility>

#include "engine/fuzz/trimmer.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kBatchSize = 64;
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
      progress(given, output.earlier_totals()),
      findings(output, known, progress),
      scheduler(given.random_seed + 1),
      mutator(given.random_seed, given.tokens, given.largest_input) {
    if (given.custom_mutator) custom_mutator.emplace(*given.custom_mutator);
}

Worker::Worker(CampaignState& state, WorkerTracers tracers)
    : state_(state),
      tracers_(std::move(tracers)),
      bitmap_(state.edges),
      investigator_({std::move(tracers_.examiner), state.modules, state.symbolizer}, state.options,
                    state.progress, state.findings),
      random_(state.options.random_seed),
      mutants_(kBatchSize) {
    if (tracers_.compares)
        solver_.emplace(std::move(tracers_.compares), state.mutator, state.options.largest_input,
                        state.options.random_seed);
}

/// Runs the inputs, and calls `on_exit(index, outcome, counts)` for each that exits, with its
/// bitmap in `bitmap_`. Any other goes to the investigator. If `may_stop`, the campaign's end cuts
/// it short.
template <typename OnExit>
void Worker::run(std::span<const ByteView> inputs, OnExit on_exit, bool may_stop) {
    Progress& progress = state_.progress;
    FunctionSink sink([&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        ++progress.runs;
        if (counts.edges.size() > progress.bitmap_size) progress.bitmap_size = counts.edges.size();
        bitmap_.read(counts);
        if (outcome.kind == Outcome::Kind::exited) {
            if (!outcome.trace_whole) ++progress.lost_traces;
            on_exit(index, outcome, counts);
        } else {
            last_outcome_ = outcome;
            last_confirmed_ = investigator_.investigate(inputs[index], {outcome, counts, tracer()},
                                                        bitmap_.profile(), progress.stamp(origin_));
        }
        return !may_stop || !progress.is_over();
    });
    tracer().run(inputs, progress.timeout, sink);
}

void Worker::fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds) {
    origin_ = {.parent_id = assignment.id};
    if (assignment.solves && solver_) {
        state_.progress.solving_effort += solver_->solve(
            assignment.parent, state_.progress.timeout,
            {std::bind_front(&Worker::compare_paths, this),
             [&](std::span<const Bytes> inputs) { return try_inputs(inputs, finds); }});
    } else {
        mutate(assignment);
        try_inputs(mutants_, finds);
    }
}

void Worker::mutate(const Scheduler::Assignment& assignment) {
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
    run(views_of(inputs), [&](std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
        if (!outcome.trace_whole || !bitmap_.has_news()) return;
        bitmap_.remember();
        Candidate candidate = candidate_of(inputs[index], outcome, counts);
        candidate.index = index;
        if (state_.coverage.judge(candidate.find.profile) != Novelty::none)
            candidates.push_back(std::move(candidate));
    });

    confirm_coverage(candidates);
    std::vector<Bitmap> bitmaps;
    for (Candidate& candidate : candidates) {
        if (!candidate.repeats) bitmap_.forget_all();
        if (candidate.find.novelty == Novelty::none) continue;
        is_find[candidate.index] = true;
        finds.push_back(std::move(candidate.find));
        bitmaps.push_back(std::move(candidate.bitmap));
    }
    trim(std::span(finds).last(bitmaps.size()), bitmaps);
    return is_find;
}

std::vector<bool> Worker::compare_paths(std::span<const Bytes> inputs) {
    std::vector<bool> is_same(inputs.size());
    if (state_.progress.is_over()) return is_same;
    std::optional<Bitmap> first;
    run(views_of(inputs), [&](std::size_t index, const Outcome&, const EdgeCounts&) {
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
        run(views_of(inputs), [&](std::size_t index, const Outcome& outcome, const EdgeCounts&) {
            const auto [find, proposal] = owners[index];
            if (outcome.trace_whole && bitmap_.equals(bitmaps[find]))
                trimmers[find].accept(proposal);
        });
    }
    for (std::size_t find = 0; find < finds.size(); ++find)
        finds[find].data = trimmers[find].take();
}

}  // namespace branchfuzz
