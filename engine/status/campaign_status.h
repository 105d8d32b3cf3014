/// What a campaign's folder says of the fuzzers that work on it, ours and afl-fuzz.
#pragma once

#include <string>
#include <vector>

#include "engine/status/saved_crash.h"
#include "engine/store/plot_data.h"

namespace branchfuzz {

struct InstanceStatus {
    /// Its activity; "stopped" also if it was killed, or has long been silent on another machine.
    [[nodiscard]] std::string_view state() const;
    /// Runs a second at present.
    [[nodiscard]] double speed() const;
    /// How long it has run in all, with the fraction of a second if that is known.
    [[nodiscard]] double seconds() const;
    [[nodiscard]] double average_speed() const;
    /// Whether branchfuzz writes it, and not afl-fuzz.
    [[nodiscard]] bool is_ours() const { return !stats.version.starts_with("++"); }
    /// The words of a command that replays one of its inputs.
    [[nodiscard]] std::vector<std::string> replay_command(const fs::path& input) const;

    fs::path folder;
    bool is_running = false;
    /// The latest figures that any of its files gives. `history` ends at them.
    Stats stats;
    PlotHistory history;
    std::vector<SavedCrash> crashes;
    std::vector<fs::path> hangs{};
    /// Its program's command, after any of --harness, --function and --socket. Empty if unknown.
    std::vector<std::string> target{};
    /// Other verbs can take the target from the instance.
    bool records_target = false;
};

struct CampaignStatus {
    struct Totals {
        std::size_t running = 0;
        /// The sum over the instances, and the time in which any of them has run.
        std::uint64_t run_time = 0;
        double elapsed = 0;
        std::uint64_t runs = 0;
        /// At present, and over `elapsed`.
        double speed = 0;
        double average_speed = 0;
        /// Inputs that instances have taken from each other count for each.
        std::size_t corpus = 0;
        /// The most of any instance whose edges count, since they are not stored and cannot be
        /// united.
        std::size_t edges = 0;
        std::size_t crashes = 0;
        std::size_t hangs = 0;
        std::size_t memory_errors = 0;
        std::size_t unconfirmed = 0;
        std::uint64_t lost_traces = 0;
        std::uint64_t last_find = 0;
    };

    /// afl-fuzz counts edges in another way, so its count is taken only if there is none of ours.
    [[nodiscard]] bool counts_edges_of(const InstanceStatus& instance) const;
    /// The groups of the crashes, or of the memory errors that do not crash.
    [[nodiscard]] std::vector<SavedCrash> crash_groups() const;
    [[nodiscard]] std::vector<SavedCrash> memory_error_groups() const;
    /// The instance that has saved `crash`, which is one of `groups`.
    [[nodiscard]] const InstanceStatus& owner_of(const SavedCrash& crash) const;

    fs::path folder;
    /// When it was read, as a Unix time.
    std::uint64_t now = 0;
    std::vector<InstanceStatus> instances;
    Totals totals;
    /// One crash or memory error of each group.
    std::vector<SavedCrash> groups;
    /// The crashes that have no group, since afl-fuzz saved them.
    std::size_t ungrouped = 0;
};

/// `folder` is a campaign's or one instance's. Writes nothing. Throws an Error if it is neither.
CampaignStatus read_campaign_status(const fs::path& folder);

}  // namespace branchfuzz
