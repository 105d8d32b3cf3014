#pragma once

#include <vector>

#include "engine/fuzz/runner.h"
#include "engine/mutate/random.h"

namespace branchfuzz {

/// Looks for races: it runs every fourth input that had threads again, under a seeded schedule.
/// Such runs can be far slower, so they also get at most a third of the others' time.
///
/// Coverage is judged under the usual schedule alone, so these runs add nothing to the queue and
/// make no edge unstable. And since each input has just exited under the usual schedule, a failure
/// here is the schedule's doing.
class RaceSeeker {
public:
    RaceSeeker(CampaignState& state, Runner& runner)
        : state_(state), runner_(runner), random_(state.options.random_seed) {}

    /// Hears of a run that has exited under the usual schedule.
    void note(ByteView input, const Outcome& outcome);
    /// Makes the runs that are due. Their findings get the runner's present origin.
    void seek();

private:
    struct Sample {
        Bytes input;
        Schedule schedule = kUsualSchedule;
        /// It was far from the timeout, so no mere delay can make a hang of it.
        bool is_quick = false;
    };

    struct Suspect {
        const Sample* sample;
        Profile profile;
    };

    void look_into(const Suspect& suspect);

    CampaignState& state_;
    Runner& runner_;
    Random random_;
    std::vector<Sample> samples_;
    std::size_t sampled_bytes_ = 0;
    std::uint64_t threaded_runs_ = 0;
    /// The time that seeded runs may still take.
    Duration credit_{};
    /// One deadlock is met by many inputs, so ever more suspects are passed over after each.
    std::uint64_t suspects_ = 0;
    std::uint64_t next_suspect_ = 0;
};

}  // namespace branchfuzz
