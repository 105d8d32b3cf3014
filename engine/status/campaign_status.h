/// What a campaign's folder says of the fuzzers that work on it, ours and afl-fuzz.
#pragma once

#include <string>
#include <vector>

#include "engine/store/group_index.h"
#include "engine/store/plot_data.h"

namespace branchfuzz {

/// A file in `crashes/` or `memory-errors/`. All but its path may be empty, as for one of
/// afl-fuzz's.
struct SavedCrash {
    /// Takes all but the verdict from the file's name, unless `index` knows better.
    static SavedCrash at(const fs::path& path, std::string verdict, const GroupIndex& index = {});

    fs::path path;
    /// The crashes of one group share one, whichever instance has saved them, from whichever build.
    std::vector<std::string> keys;
    std::string signal;
    std::string place;
    std::string verdict;
    IndexedFinding::State state = IndexedFinding::State::open;
};

/// The inputs on a shelf of ours or of afl-fuzz's; none if there is no such folder.
std::vector<fs::path> shelved_in(const fs::path& shelf);

/// The first crash of each group. It is fixed if one is, and none has been open in a later build.
std::vector<SavedCrash> one_of_each_group(std::span<const SavedCrash> crashes);

struct InstanceStatus {
    /// Its activity; "stopped" also if it was killed, or has long been silent on another machine.
    [[nodiscard]] std::string_view state() const;
    /// Runs a second at present.
    [[nodiscard]] double speed() const;

    fs::path folder;
    bool is_running = false;
    Stats stats;
    PlotHistory history;
    std::vector<SavedCrash> crashes;
};

struct CampaignStatus {
    struct Totals {
        std::size_t running = 0;
        std::uint64_t run_time = 0;
        std::uint64_t runs = 0;
        double speed = 0;
        /// Inputs that instances have taken from each other count for each.
        std::size_t corpus = 0;
        /// The most of any of our instances, since edges are not stored and cannot be united.
        std::size_t edges = 0;
        std::size_t crashes = 0;
        std::size_t hangs = 0;
        std::size_t memory_errors = 0;
        std::size_t unconfirmed = 0;
        std::uint64_t lost_traces = 0;
        std::uint64_t last_find = 0;
    };

    fs::path folder;
    /// When it was read, as a Unix time.
    std::uint64_t now = 0;
    std::vector<InstanceStatus> instances;
    Totals totals;
    /// One crash of each group.
    std::vector<SavedCrash> groups;
    /// The crashes that have no group, since afl-fuzz saved them.
    std::size_t ungrouped = 0;
};

/// `folder` is a campaign's or one instance's. Writes nothing. Throws an Error if it is neither.
CampaignStatus read_campaign_status(const fs::path& folder);

}  // namespace branchfuzz
