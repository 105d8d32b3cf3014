/// fuzzer_stats, in the form that AFL++'s tools read. Limit: the first MiB is read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

/// The figures that carry on when a campaign resumes. Times are in seconds; dates are Unix times,
/// and 0 is never.
struct StatsTotals {
    bool operator==(const StatsTotals&) const = default;
    /// Raises the time and the runs to those in the name of a saved input, which may be later.
    void catch_up_with(const fs::path& input);

    std::uint64_t run_time = 0;
    std::uint64_t execs_done = 0;
    std::uint64_t cycles_done = 0;
    std::uint64_t last_find = 0;
    std::uint64_t last_crash = 0;
    std::uint64_t last_hang = 0;
    std::uint64_t total_crashes = 0;
    std::uint64_t total_timeouts = 0;
    std::uint64_t lost_traces = 0;
    std::uint64_t refused_runs = 0;
    /// How many of the queue's first inputs have run under the memory checker.
    std::uint64_t corpus_checked = 0;
};

/// What the writer is doing. AFL++ does not say, and counts as fuzzing.
enum class Activity : std::uint8_t { fuzzing, loading, waiting_for_space, stopped };

std::string_view name_of(Activity activity);

/// Since the campaign was last started.
struct MutatorStats {
    bool operator==(const MutatorStats&) const = default;

    std::string name;
    std::uint64_t runs = 0;
    std::uint64_t finds = 0;
    /// Of the recent effort, in percent.
    std::uint64_t share = 0;
};

/// A place of --focus.
struct FocusStats {
    bool operator==(const FocusStats&) const = default;

    std::string place;
    /// How many more decisions the nearest input must turn: 0 if it is there. Nothing if no way is
    /// known.
    std::optional<std::uint64_t> distance{};
};

/// One of the times that an instance was started or resumed.
struct InstanceStart {
    bool operator==(const InstanceStart&) const = default;

    /// A Unix time, with its fraction.
    double date = 0;
    /// The seconds that it had run before.
    std::uint64_t run_time = 0;
};

struct Stats {
    /// The share of the edges that have never varied between runs of one input, in percent.
    [[nodiscard]] double stability() const;
    /// The share of `total_edges` that has been found, in percent.
    [[nodiscard]] double bitmap_coverage() const;

    StatsTotals totals;
    Activity activity = Activity::fuzzing;
    std::uint64_t pid = 0;
    std::uint64_t start_time = 0;
    std::uint64_t last_update = 0;
    /// Since the start, and in the last few seconds.
    double execs_per_sec = 0;
    double recent_execs_per_sec = 0;
    std::uint64_t cycles_wo_finds = 0;
    std::size_t corpus_count = 0;
    std::size_t corpus_favored = 0;
    std::size_t corpus_found = 0;
    std::size_t corpus_imported = 0;
    std::size_t max_depth = 0;
    std::size_t cur_item = 0;
    std::size_t pending_favs = 0;
    std::size_t pending_total = 0;
    std::size_t edges_found = 0;
    std::size_t unstable_edges = 0;
    /// The edges that the tracer has a cell for: those that ran, and the other ways of their
    /// branches.
    std::size_t total_edges = 0;
    std::size_t saved_crashes = 0;
    std::size_t saved_hangs = 0;
    std::size_t saved_memory_errors = 0;
    std::size_t saved_unconfirmed = 0;
    std::uint64_t exec_timeout_ms = 0;
    std::size_t workers = 0;
    std::vector<MutatorStats> mutators;
    std::vector<FocusStats> focus;
    /// The latest ones, oldest first. afl-fuzz and branchfuzz 0.1.0 list none.
    std::vector<InstanceStart> starts{};
    std::string banner;
    std::string host;
    /// Such as `branchfuzz-0.1.0`, or `++4.04c`.
    std::string version;
    /// Empty unless the writer is branchfuzz. A reason continues "because".
    std::string tracer;
    std::string tracer_reason;
    std::string mode;
    std::string mode_reason;
    std::string command_line;
};

std::string format_fuzzer_stats(const Stats& stats);

/// Reads ours and AFL++'s. A value that is missing, cut short or no number is 0.
Stats parse_fuzzer_stats(std::string_view text);

/// Those of the instance folder `instance`; all 0 if it has none yet.
Stats read_fuzzer_stats(const fs::path& instance);

/// This machine's name, as `Stats::host` has it.
std::string host_name();

}  // namespace branchfuzz
