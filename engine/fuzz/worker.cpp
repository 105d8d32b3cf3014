#include "engine/fuzz/worker.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace branchfuzz {
namespace {

constexpr std::size_t kBatchSize = 64;
constexpr int kReruns = 2;

template <typename Function>
class FunctionSink final : public TraceSink {
public:
    explicit FunctionSink(Function function) : function_(std::move(function)) {}

    bool on_run_end(std::size_t /*index*/, const Outcome& outcome,
                    const EdgeCounts& counts) override {
        function_(outcome, counts);
        return true;
    }

private:
    Function function_;
};

bool is_usable(const Outcome& outcome) {
    return outcome.kind == Outcome::Kind::exited && outcome.trace_whole;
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
      mutator(given.random_seed, given.tokens, given.largest_input) {}

Worker::Worker(CampaignState& state, WorkerTracers tracers)
    : state_(state),
      tracers_(std::move(tracers)),
      bitmap_(state.edges),
      investigator_(tracers_, state.modules, state.options, state.progress, state.findings),
      mutants_(kBatchSize) {}

void Worker::fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds) {
    origin_ = {.seed_name = {}, .parent_id = assignment.id};
    state_.mutator.mutate(assignment.parent, assignment.donors, mutants_);
    const std::vector<ByteView> batch(mutants_.begin(), mutants_.end());
    candidates_.clear();
    tracer().run(batch, state_.progress.timeout, *this);

    for (Find& find : candidates_) {
        if (state_.coverage.judge(find.profile) == Novelty::none) continue;
        if (!confirm_coverage(find)) {
            bitmap_.forget_all();
        } else if (find.novelty != Novelty::none) {
            trim(finds.emplace_back(std::move(find)));
        }
    }
}

bool Worker::on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& counts) {
    count(outcome, counts);
    if (outcome.kind != Outcome::Kind::exited) {
        investigator_.investigate(mutants_[index], outcome, bitmap_.profile_of(counts),
                                  state_.progress.stamp(origin_));
    } else if (outcome.trace_whole && bitmap_.has_news(counts)) {
        bitmap_.remember(counts);
        candidates_.push_back({.data = mutants_[index],
                               .profile = bitmap_.profile_of(counts),
                               .origin = state_.progress.stamp(origin_),
                               .duration = outcome.duration});
    }
    return !state_.progress.is_over();
}

Worker::SeedTrial Worker::try_seed(Bytes data, const Provenance& origin) {
    origin_ = origin;
    Run run = measure(data);
    SeedTrial trial{std::nullopt, run.outcome};
    if (run.outcome.kind != Outcome::Kind::exited) {
        trial.confirmed = investigator_.investigate(data, run.outcome, run.profile,
                                                    state_.progress.stamp(origin));
        return trial;
    }
    // A seed is the user's choice, so it stays even if its reruns go wrong.
    trial.find = {std::move(data), std::move(run.profile), origin, Novelty::none,
                  run.outcome.duration};
    if (state_.coverage.judge(trial.find->profile) != Novelty::none) confirm_coverage(*trial.find);
    return trial;
}

Worker::Run Worker::measure(ByteView input) {
    Run run;
    FunctionSink sink([&](const Outcome& outcome, const EdgeCounts& counts) {
        count(outcome, counts);
        run = {outcome, bitmap_.profile_of(counts)};
    });
    tracer().run({&input, 1}, state_.progress.timeout, sink);
    return run;
}

void Worker::count(const Outcome& outcome, const EdgeCounts& counts) {
    Progress& progress = state_.progress;
    ++progress.runs;
    if (outcome.kind == Outcome::Kind::exited && !outcome.trace_whole) ++progress.lost_traces;
    if (counts.edges.size() > progress.bitmap_size) progress.bitmap_size = counts.edges.size();
}

/// Runs the input again, marks the edges that vary, and adds the rest to the campaign's map.
/// Returns false, with nothing added, if a rerun ends in another way.
bool Worker::confirm_coverage(Find& find) {
    for (int i = 0; i < kReruns; ++i) {
        const Run run = measure(find.data);
        if (!is_usable(run.outcome)) {
            investigator_.investigate(find.data, run.outcome, run.profile, find.origin);
            return false;
        }
        state_.coverage.mark_unstable(differences(find.profile, run.profile));
        find.duration = std::min(find.duration, run.outcome.duration);
    }
    find.novelty = state_.coverage.add(find.profile);
    return true;
}

/// Takes out large pieces that make no difference to the coverage. Early in a campaign every tenth
/// mutant is a find, so the number of tries is small.
void Worker::trim(Find& find) {
    constexpr std::size_t kSmallestPiece = 4;
    const std::size_t most_tries = find.novelty == Novelty::new_edge ? 14 : 4;
    std::size_t tries = 0;
    for (std::size_t piece = std::bit_floor(find.data.size() / 2); piece >= kSmallestPiece;
         piece /= 2) {
        // From the end, where removal moves nothing else.
        for (std::size_t end = find.data.size(); end >= piece && find.data.size() > piece;
             end -= piece) {
            if (++tries > most_tries || state_.progress.is_over()) return;
            Bytes shorter = find.data;
            shorter.erase(shorter.begin() + static_cast<long>(end - piece),
                          shorter.begin() + static_cast<long>(end));
            Run run = measure(shorter);
            if (run.outcome.kind != Outcome::Kind::exited) {
                investigator_.investigate(shorter, run.outcome, run.profile, find.origin);
            } else if (run.outcome.trace_whole && run.profile.hits == find.profile.hits) {
                find.data = std::move(shorter);
                find.profile = std::move(run.profile);
            }
        }
    }
}

}  // namespace branchfuzz
