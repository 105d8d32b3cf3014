#pragma once

#include <functional>

#include "engine/feedback/bitmap_reader.h"
#include "engine/fuzz/campaign_state.h"
#include "engine/fuzz/investigator.h"

namespace branchfuzz {

/// Makes one worker's runs. It counts them and reads their bitmaps, and gives those that do not
/// simply exit to its investigator.
class Runner {
public:
    /// Hears of a run that has exited, whose bitmap is in `bitmap()`.
    using OnExit = std::function<void(std::size_t index, const Outcome&, const EdgeCounts&)>;

    /// How a run that did not exit has ended.
    struct Failure {
        Outcome outcome;
        /// It crashed or hung, and the untouched program does too.
        bool confirmed = false;
    };

    /// Hears of every run that has exited under the usual schedule.
    using Listener = std::function<void(ByteView input, const Outcome&)>;

    Runner(CampaignState& state, Tracer& tracer, ExaminerTracers examiner, Listener listener);

    /// The inputs that follow come from `origin`. If they are made from an input of the corpus,
    /// `parent` is its assignment.
    void begin(Provenance origin, const Scheduler::Assignment* parent = nullptr);

    /// The same for a mutant that was cut off, and is now to be run and judged in full.
    void begin_in_full(Provenance origin);

    /// If `may_stop`, the campaign's end cuts it short.
    void run(std::span<const ByteView> inputs, const OnExit& on_exit, bool may_stop = true);
    /// As `run`, for inputs of which most are worthless. One mutant in a hundred of an image claims
    /// to be huge, and those would take most of the time. So each is cut off early, and gets the
    /// whole timeout at once only if it shows something new. The rest wait in SlowInputs.
    /// While a mutant is judged, `origin()` has its description.
    void screen(std::span<const Mutant> mutants, const OnExit& on_exit);

    /// Runs each input under its schedule, for its crash alone. `on_timeout` gets the position of
    /// one that times out, whose bitmap is in `bitmap()`.
    void run_seeded(std::span<const ByteView> inputs, std::span<const Schedule> schedules,
                    const std::function<void(std::size_t)>& on_timeout);
    /// Whether the run passes the timeout as it was given, not as it is calibrated.
    [[nodiscard]] bool times_out(ByteView input, Schedule schedule);

    /// Looks into a run of a seed that has just crashed in a sink of the caller's.
    void investigate_seed(ByteView input, const std::string& name, const Outcome& outcome,
                          const EdgeCounts& counts);
    /// Runs a hang that was saved earlier, so that it is not saved again.
    void recall_hang(ByteView input);

    [[nodiscard]] BitmapReader& bitmap() { return bitmap_; }
    [[nodiscard]] Investigator& investigator() { return investigator_; }
    [[nodiscard]] const Provenance& origin() const { return origin_; }
    [[nodiscard]] Duration cut_off() const { return cut_off_; }
    /// What the runs since `begin` have cost.
    [[nodiscard]] Effort effort() const { return effort_; }
    /// The real time of the latest runs that exited, on average; zero before the first.
    [[nodiscard]] Duration run_time() const { return run_time_; }
    [[nodiscard]] const Failure& last_failure() const { return last_failure_; }

private:
    [[nodiscard]] bool take(ByteView input, const Outcome& outcome, const EdgeCounts& counts);
    void count(ByteView input, const Outcome& outcome, const EdgeCounts& counts);
    [[nodiscard]] bool deserves_more_time(const EdgeCounts& counts);
    void postpone(ByteView input, const EdgeCounts& counts);

    CampaignState& state_;
    Tracer& tracer_;
    BitmapReader bitmap_;
    Investigator investigator_;
    Listener listener_;
    Provenance origin_;
    Duration timeout_{};
    Duration cut_off_{};
    std::uint64_t parent_branches_ = 0;
    /// Runs that were cut off after few branches since one was run again, and how many that takes.
    unsigned doubts_ = 0;
    unsigned doubts_needed_ = 1;
    std::uint64_t repeats_of_hangs_ = 0;
    CoverageMap cut_off_coverage_;
    Effort effort_ = 0;
    Duration run_time_{};
    Failure last_failure_;
};

}  // namespace branchfuzz
