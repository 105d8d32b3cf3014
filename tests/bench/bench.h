#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/support/tracing.h"

namespace branchfuzz::testing {

struct BenchProgram {
    std::string name;
    Words command;
    fs::path seeds;
    /// The one input of the runs that compare speeds.
    std::string seed;
};

std::vector<BenchProgram> bench_programs();
/// Those, and last a stripped build of stb_image in `folder`.
std::vector<BenchProgram> with_stb_image(const TempFolder& folder);
/// Returns its path. `compiler` is a command and its options.
std::string compile_stb_image(const TempFolder& folder, const std::string& name, Words compiler);
/// Machine code, which has a fair mix of literals and matches, as a zlib stream.
Bytes deflated_program();

inline const Words kSqliteCommand{"sqlite3", "-safe", ":memory:"};
/// Mutants of a campaign's queue, in all/0, all/1 and so on, with 10,000 in each.
void write_sqlite_mutants(const TempFolder& folder, int count);

Finished run_or_throw(const Words& command);
/// BRANCHFUZZ_SECONDS, if that is set.
int campaign_seconds(int usual);
/// The runs a second of a campaign with one worker. `target` has options, and any command.
double campaign_speed(const fs::path& seeds, const Words& target, int seconds);
double seconds_of(const std::function<void()>& work);

/// Runs `work` on a thread of its own, so that later benchmarks do not inherit its affinity.
void on_one_core(const std::function<void(int)>& work);

struct Spread {
    /// As in "1.5 (1.2 to 1.9)".
    [[nodiscard]] std::string text(int decimals) const;

    double median = 0;
    double least = 0;
    double most = 0;
};

Spread spread_of(std::vector<double> values);
double geometric_mean(const std::vector<double>& values);

/// Measures `ours` and `baseline` in turn, `rounds` times. Prints the median of each, and the
/// median and range of their ratio. Returns that median.
double compare(const std::string& title, const std::string& unit, int rounds,
               const std::function<double()>& ours, const std::function<double()>& baseline);

void bench_fork();
void bench_native();
void bench_translation();
void bench_engine();
void bench_scaling();
void bench_memory();
void bench_long();
void bench_resume();
void bench_snapshots();
void bench_applications();
void bench_application_snapshots();
void bench_peers();
void bench_coverage();
void bench_source_race();
void bench_grammar();
void bench_focus();
void bench_function();
void bench_checks();
void bench_default_checks();
void bench_false_reports();
void bench_servers();
void bench_second_snapshot();
void bench_decoding();
void bench_recordings();
void bench_corpus();
void bench_second_question();
void bench_blockers();
void bench_page();
void bench_cmin();
void bench_replay();
void bench_cause();
void bench_triage();
void bench_windows();
void bench_windows_loop();
void bench_windows_libraries();

}  // namespace branchfuzz::testing
