#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "engine/fuzz/mutator_set.h"
#include "engine/fuzz/race_seeker.h"
#include "engine/fuzz/runner.h"
#include "engine/fuzz/sight_check.h"
#include "engine/fuzz/solver.h"
#include "engine/fuzz/trimmer.h"

namespace branchfuzz {

/// Drives one copy of the target: run, judge, rerun, trim.
class Worker {
public:
    /// No two have the same `number`.
    Worker(CampaignState& state, WorkerTracers tracers, std::size_t number);

    [[nodiscard]] int core() const { return tracers_.core; }
    [[nodiscard]] Tracer& tracer() const { return *tracers_.coverage; }
    [[nodiscard]] Runner& runner() { return runner_; }

    [[nodiscard]] bool can_solve() const { return solver_.has_value(); }
    /// As Observer::warm_up. Another thread may call it, until the worker is given an input to
    /// solve.
    void warm_up_solver(ByteView input);
    /// Gives up snapshots, if the campaign has found that they differ from fresh runs.
    void follow_snapshot_check();

    /// Runs a batch of mutants, and admits those with new coverage to the corpus as it goes. They
    /// wait in `finds` while they are trimmed. The caller admits what is left there, also after an
    /// interruption, so that none is lost whose coverage is in the campaign's map.
    void fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds);

    /// As `fuzz`, for inputs from the other fuzzer `source`. They are kept as they are.
    void import(std::vector<Bytes> inputs, const std::string& source, std::vector<Find>& finds);

    /// As `fuzz`, for a mutant that had to wait for its whole timeout.
    void finish(const SlowInputs::Item& slow, std::vector<Find>& finds);

    /// Nothing unless the seed exits, new coverage or not; then see `Runner::last_failure`.
    std::optional<Find> try_seed(ByteView input, const Provenance& origin);

private:
    /// A run with coverage that this worker had not seen.
    struct Candidate {
        Find find;
        /// Once it is confirmed, only what it has to keep when it is trimmed.
        Bitmap bitmap;
        /// Its reruns ended as it did.
        bool repeats = true;
        /// Its place in its batch.
        std::size_t index = 0;
    };

    void report_mode();
    void work_on(const Scheduler::Assignment& assignment, ByteView parent,
                 std::vector<Find>& finds);
    void solve(Solver& solver, const Scheduler::Assignment& assignment, ByteView parent,
               std::vector<Find>& finds);
    [[nodiscard]] Observer::Limits solving_limits(double share) const;
    Effort take_observing_effort(const Scheduler::Assignment& assignment);
    void mend(const Parent& parent, std::span<Mutant> mutants);
    Conversation hear(ByteView input);
    [[nodiscard]] std::size_t learning_runs(const Scheduler::Assignment& assignment,
                                            ByteView parent) const;
    void mutate(const Scheduler::Assignment& assignment, ByteView parent, std::vector<Find>& finds);
    std::vector<bool> try_inputs(std::span<const Mutant> inputs, std::vector<Find>& finds,
                                 bool may_trim = true);
    std::vector<Candidate> find_candidates(std::span<const Mutant> inputs);
    std::vector<std::size_t> confirm_some(std::vector<Candidate>& waiting,
                                          std::vector<Find>& finds);
    [[nodiscard]] std::size_t most_at_once() const;
    Candidate candidate_of(Mutant input, const Outcome& outcome, const EdgeCounts& counts);
    void confirm_coverage(std::span<Candidate> candidates);
    void trim(std::vector<Find>& all);

    CampaignState& state_;
    WorkerTracers tracers_;
    Runner runner_;
    BitmapReader& bitmap_ = runner_.bitmap();
    RaceSeeker races_{state_, runner_};
    SightCheck sight_{*tracers_.coverage};
    std::optional<Solver> solver_;
    Random random_;
    MutatorSet mutators_;
    Trimmer trimmer_{state_, runner_, mutators_};
    std::vector<Mutant> mutants_;
    /// What the job's last finds have to keep, while they wait to be trimmed.
    std::vector<Bitmap> untrimmed_;
    /// That of the job's finds.
    std::size_t depth_ = 0;
    bool has_given_up_snapshots_ = false;
    std::uint64_t batches_ = 0;
    /// Of the last mutants, without what their finds cost to confirm and trim.
    MutatorShares::Yield yield_;
    /// All that `hear` has taken, which is no mutator's own time.
    Duration hearing_time_{};
    bool has_solved_ = false;
    /// The logged runs that have been charged for.
    std::uint64_t observations_ = 0;
};

}  // namespace branchfuzz
