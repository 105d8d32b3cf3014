/// What the cache of runs saves.
#include <fmt/format.h>

#include "engine/store/input_files.h"
#include "tests/bench/bench.h"

namespace branchfuzz::testing {

void bench_second_question() {
    const TempFolder folder;
    write_sqlite_mutants(folder, 10'000);
    const auto milliseconds = [&](Words options) {
        fs::remove_all(folder / "result");
        options.insert(options.end(),
                       {"-t", "1000", "-i", folder / "all", "-o", folder / "result"});
        Words command = branchfuzz_command(options, kSqliteCommand);
        command.insert(command.begin(), {"env", "XDG_CACHE_HOME=" + folder / "cache"});
        return 1000 * seconds_of([&] { run_or_throw(command); });
    };

    fmt::print(
        "second-question: sqlite3 on 10,000 inputs, with kept runs against an empty cache\n");
    for (const Words& question : {Words{"cov", "--format", "text"},
                                  Words{"cov", "--reaches", "sqlite3_step"}, Words{"cmin"}}) {
        std::vector<double> firsts;
        std::vector<double> seconds;
        std::vector<double> ratios;
        for (int round = 0; round < 3; ++round) {
            fs::remove_all(folder / "cache");
            firsts.push_back(milliseconds(question));
            seconds.push_back(milliseconds(question));
            ratios.push_back(seconds.back() / firsts.back());
        }
        fmt::print("  {:<28} {:.0f} ms against {:.0f} ms: {}\n",
                   fmt::format("{}", fmt::join(question, " ")), spread_of(seconds).median,
                   spread_of(firsts).median, spread_of(ratios).text(3));
    }
    std::size_t bytes = 0;
    for (const InputFile& entry : list_inputs(folder / "cache")) bytes += entry.size;
    fmt::print("  the cache holds {:.1f} MB\n", static_cast<double>(bytes) / 1e6);
}

}  // namespace branchfuzz::testing
