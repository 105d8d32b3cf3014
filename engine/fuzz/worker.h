#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "engine/feedback/bitmap_reader.h"
#include "engine/fuzz/investigator.h"
#include "engine/fuzz/known_inputs.h"
#include "engine/fuzz/scheduler.h"
#include "engine/fuzz/solver.h"
#include "engine/mutate/mutator.h"

namespace branchfuzz {

/// What the workers of a campaign share. All of it is thread-safe.
struct CampaignState {
    CampaignState(const CampaignOptions& given, CampaignFolder& output, const ModuleSet& known);

    const CampaignOptions& options;
    CampaignFolder& folder;
    const ModuleSet& modules;
    Symbolizer symbolizer{modules};
    Progress progress;
    EdgeTable edges;
    CoverageMap coverage;
    Findings findings;
    KnownInputs known_inputs;
    Scheduler scheduler;
    Mutator mutator;
    std::optional<CustomMutator> custom_mutator;
};

/// An input for the corpus. Its coverage is in the campaign's map already.
struct Find {
    Bytes data;
    Profile profile;
    Provenance origin;
    Novelty novelty = Novelty::none;
    /// Its fastest run.
    Duration duration{};
};

/// Writes it to the queue, once there is room, with `suffix` after its notes. Returns its id.
std::size_t save_in_queue(CampaignState& state, const Find& find, std::string_view suffix);

/// Drives one copy of the target: run, judge, rerun, trim.
class Worker {
public:
    Worker(CampaignState& state, WorkerTracers tracers);

    [[nodiscard]] int core() const { return tracers_.core; }
    [[nodiscard]] Tracer& tracer() const { return *tracers_.coverage; }

    [[nodiscard]] bool can_solve() const { return solver_.has_value(); }

    /// Runs a batch of mutants, and adds those with new coverage to `finds`. An interruption loses
    /// none whose coverage is in the campaign's map.
    void fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds);

    /// As `fuzz`, for inputs from the other fuzzer `source`. They are kept as they are.
    void import(std::span<const Bytes> inputs, const std::string& source, std::vector<Find>& finds);

    struct SeedTrial {
        /// Set if the seed exits, new coverage or not.
        std::optional<Find> find;
        /// How it ended otherwise.
        Outcome outcome;
        /// It crashed or hung, and the untouched program does too.
        bool confirmed = false;
    };
    SeedTrial try_seed(ByteView input, const Provenance& origin);

    /// Looks into a run of a seed that has just crashed in a sink of the caller's.
    void investigate_seed(ByteView input, const std::string& name, const Outcome& outcome,
                          const EdgeCounts& counts);

    /// Runs a hang that was saved earlier, so that it is not saved again.
    void recall_hang(ByteView input);
    /// Writes the record of a crash that was saved earlier at `saved`.
    void record_crash(ByteView input, const fs::path& saved) {
        investigator_.record_again(input, saved);
    }

private:
    /// A run with coverage that this worker had not seen.
    struct Candidate {
        Find find;
        Bitmap bitmap;
        /// Its reruns ended as it did.
        bool repeats = true;
        /// Its place in its batch.
        std::size_t index = 0;
    };

    template <typename OnExit>
    void run(std::span<const ByteView> inputs, OnExit on_exit, bool may_stop = true);
    template <typename OnExit>
    void screen(std::span<const Bytes> inputs, OnExit on_exit);
    template <typename OnExit>
    void take_run(ByteView input, const Outcome& outcome, const EdgeCounts& counts, OnExit on_exit);
    [[nodiscard]] bool deserves_more_time(const EdgeCounts& counts);
    void solve(Solver& solver, const Scheduler::Assignment& assignment, std::vector<Find>& finds);
    void mutate(const Scheduler::Assignment& assignment);
    std::vector<bool> try_inputs(std::span<const Bytes> inputs, std::vector<Find>& finds);
    std::vector<bool> compare_paths(std::span<const Bytes> inputs);
    Candidate candidate_of(ByteView input, const Outcome& outcome, const EdgeCounts& counts);
    void confirm_coverage(std::span<Candidate> candidates);
    void trim(std::span<Find> finds, std::span<const Bitmap> bitmaps);

    CampaignState& state_;
    WorkerTracers tracers_;
    BitmapReader bitmap_;
    Investigator investigator_;
    std::optional<Solver> solver_;
    Random random_;
    Provenance origin_;
    std::vector<Bytes> mutants_;
    /// Of the current assignment.
    Duration cut_off_{};
    std::uint64_t parent_branches_ = 0;
    std::uint64_t runs_cut_off_ = 0;
    /// What the current assignment has cost, and how much of that was the first run of its inputs.
    Effort effort_ = 0;
    Effort trial_effort_ = 0;
    /// How the last run that did not exit ended, and whether the untouched program went wrong too.
    Outcome last_outcome_;
    bool last_confirmed_ = false;
};

}  // namespace branchfuzz
