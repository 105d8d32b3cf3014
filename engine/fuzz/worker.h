#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "engine/feedback/bitmap_reader.h"
#include "engine/fuzz/investigator.h"
#include "engine/fuzz/scheduler.h"
#include "engine/mutate/mutator.h"

namespace branchfuzz {

/// What the workers of a campaign share. All of it is thread-safe.
struct CampaignState {
    CampaignState(const CampaignOptions& given, CampaignFolder& output, const ModuleSet& known);

    const CampaignOptions& options;
    CampaignFolder& folder;
    const ModuleSet& modules;
    Progress progress;
    EdgeTable edges;
    CoverageMap coverage;
    Findings findings;
    Scheduler scheduler;
    Mutator mutator;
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

/// Drives one copy of the target: run, judge, rerun, trim.
class Worker final : private TraceSink {
public:
    Worker(CampaignState& state, WorkerTracers tracers);

    [[nodiscard]] int core() const { return tracers_.core; }
    Tracer& tracer() { return *tracers_.coverage; }

    /// Runs a batch of mutants, and adds those with new coverage to `finds`. They are added one by
    /// one, so that an interruption loses none.
    void fuzz(const Scheduler::Assignment& assignment, std::vector<Find>& finds);

    struct SeedTrial {
        /// Set if the seed exits, new coverage or not.
        std::optional<Find> find;
        Outcome outcome;
        /// It crashed or hung, and the untouched program does too.
        bool confirmed = false;
    };
    SeedTrial try_seed(Bytes data, const Provenance& origin);

private:
    struct Run {
        Outcome outcome;
        Profile profile;
    };

    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& counts) override;
    Run measure(ByteView input);
    void count(const Outcome& outcome, const EdgeCounts& counts);
    bool confirm_coverage(Find& find);
    void trim(Find& find);

    CampaignState& state_;
    WorkerTracers tracers_;
    BitmapReader bitmap_;
    Investigator investigator_;

    Provenance origin_;
    std::vector<Bytes> mutants_;
    std::vector<Find> candidates_;
};

}  // namespace branchfuzz
