#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <mutex>
#include <string>

#include "engine/fuzz/effort.h"
#include "engine/fuzz/options.h"
#include "engine/store/campaign_folder.h"

namespace branchfuzz {

/// Where an input came from, and when.
struct Provenance {
    /// The notes of its file name, in AFL++'s form.
    [[nodiscard]] std::string notes() const;

    /// One is set for a seed, and the other for an import. A mutant has a parent.
    std::string seed_name;
    std::string source;
    std::size_t parent_id = 0;
    Duration time{};
    std::uint64_t runs = 0;
    /// That of the run in which it failed.
    Schedule schedule = kUsualSchedule;
    /// As Mutant::description.
    std::string description{};
};

/// How far a campaign has got, and whether it may go on. Thread-safe.
class Progress {
public:
    Progress(const CampaignOptions& options, CampaignFolder& folder);

    /// Since this process took the campaign up.
    [[nodiscard]] Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }
    /// Whether a limit has been reached, or an end asked for.
    [[nodiscard]] bool is_over() const;
    /// Whether an end has been asked for.
    [[nodiscard]] bool is_stopped() const;
    /// Whether an earlier queue has still to be run.
    [[nodiscard]] bool is_resuming() const { return had_queue_ && is_loading; }
    /// Whether work is to be shared out by time too. Never in a campaign that must repeat.
    [[nodiscard]] bool are_runs_slow() const;
    void stop() { stopped_ = true; }

    /// `origin` with the campaign's time and run count as they are now.
    [[nodiscard]] Provenance stamp(Provenance origin) const;
    [[nodiscard]] StatsTotals totals() const;

    /// A target can leave snapshot mode, and come back, as its inputs change.
    struct ModeInUse {
        Mode mode = Mode::automatic;
        std::string reason;
    };
    void set_mode(ModeInUse mode);
    [[nodiscard]] ModeInUse mode() const;

    /// The least that a run of this length costs. Branches say nothing of page faults, system calls
    /// and code that is not covered.
    [[nodiscard]] Effort effort_for(Duration time) const {
        const Duration usual = usual_run_time;
        return usual == Duration{} ? 0 : kRunEffort * time / usual;
    }

    static void set_to_now(std::atomic<std::uint64_t>& date) { date = std::time(nullptr); }

    /// Until the queue and the seeds have all run.
    std::atomic<bool> is_loading{true};
    /// To start the target costs many runs, so that is put off wherever it can be.
    std::atomic<bool> starts_are_costly{false};
    /// How many writers wait for room on the disk.
    std::atomic<int> waiting_for_room{0};
    /// How many inputs of the queue came from other fuzzers.
    std::atomic<std::size_t> imported{0};
    // The counts of runs are this process's.
    std::atomic<std::uint64_t> runs{0};
    /// What mutating, and solving compares, have cost.
    std::atomic<Effort> mutating_effort{0};
    std::atomic<Effort> solving_effort{0};
    /// The part of the last that has gone into layouts.
    std::atomic<Effort> learning_effort{0};
    /// The first two in nanoseconds, over all workers.
    std::atomic<Duration::rep> mutating_time{0};
    std::atomic<Duration::rep> solving_time{0};
    std::atomic<std::uint64_t> crashing_runs{0};
    std::atomic<std::uint64_t> timeouts{0};
    std::atomic<std::uint64_t> lost_traces{0};
    std::atomic<std::uint64_t> refused_runs{0};
    std::atomic<std::size_t> bitmap_size{0};
    /// As StatsTotals has it, over the whole campaign.
    std::atomic<std::uint64_t> corpus_checked;
    std::atomic<std::uint64_t> last_find;
    std::atomic<std::uint64_t> last_crash;
    std::atomic<std::uint64_t> last_hang;
    /// As Runner::run_time, of the worker that last ended a job.
    std::atomic<Duration> run_time{};
    /// That of a typical seed, with what lies between two runs. Zero if no clock may count.
    std::atomic<Duration> usual_run_time{};
    std::atomic<Duration> timeout;
    /// How long a mutant's first run may take: see Runner::screen. At most `timeout`.
    std::atomic<Duration> cut_off;

private:
    const CampaignOptions& options_;
    StatsTotals earlier_;
    bool had_queue_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::atomic<bool> stopped_{false};
    mutable std::mutex mode_mutex_;
    ModeInUse mode_;
};

}  // namespace branchfuzz
