/// A stripped build, against libFuzzer and AFL++ with the source. libFuzzer's build scores all
/// three.
#include <future>
#include <regex>
#include <thread>

#include "tests/bench/bench.h"
#include "tests/bench/charts.h"
#include "tracer/base/cores.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

using Seconds = std::chrono::seconds;

constexpr std::array<const char*, 3> kRivals{"branchfuzz", "libFuzzer", "AFL++"};

struct RacedLibrary {
    [[nodiscard]] std::string built(const char* name) const { return builds / name; }

    fs::path sources;
    fs::path builds;
    /// For each rival and round, the edges at each checkpoint.
    std::array<std::vector<std::vector<double>>, kRivals.size()> edges{};
};

/// Calls `job(index, core)` for each index, on all cores at once.
void on_each_core(std::size_t count, const std::function<void(std::size_t, int)>& job) {
    std::atomic<std::size_t> next = 0;
    std::vector<std::future<void>> lanes;
    for (const int core : choose_cores(available_cores())) {
        lanes.push_back(std::async(std::launch::async, [&, core] {
            for (std::size_t index = next++; index < count; index = next++) job(index, core);
        }));
    }
    for (std::future<void>& lane : lanes) lane.get();
}

void build_for_rivals(const RacedLibrary& library) {
    fs::create_directory(library.builds);
    for (auto [name, compiler] : std::map<const char*, Words>{
             {"stripped.so", {"cc", "-s", "-shared", "-fPIC"}},
             {"libfuzzer", {"clang-22", "-fsanitize=fuzzer"}},
             {"afl", {"afl-clang-fast", "-fsanitize=fuzzer"}},
             {"cmplog", {"AFL_LLVM_CMPLOG=1", "afl-clang-fast", "-fsanitize=fuzzer"}}}) {
        compiler.insert(compiler.begin(), {"env", "-C", library.sources});
        compiler.insert(compiler.end(),
                        {"-O2", "-w", "@compiler-arguments", "-o", library.built(name)});
        run_or_throw(compiler);
    }
}

/// Its corpus is `out/default/queue`.
Words rival_command(std::size_t rival, const RacedLibrary& library, const fs::path& out,
                    Seconds time) {
    const std::string seeds = library.sources / "seeds";
    const std::string limit = std::to_string(time.count());
    if (rival == 0) {
        return branchfuzz_command({"fuzz", "-j1", "-i", seeds, "-o", out, "-V", limit, "--harness",
                                   library.built("stripped.so")});
    }
    if (rival == 1) {
        fs::create_directories(out / "default/queue");
        fs::copy(seeds, out / "default/queue",
                 fs::copy_options::skip_existing | fs::copy_options::recursive);
        return {library.built("libfuzzer"), "-timeout=1", "-max_total_time=" + limit,
                out / "default/queue"};
    }
    return {"env",
            "AFL_NO_UI=1",
            "AFL_SKIP_CPUFREQ=1",
            "AFL_NO_AFFINITY=1",
            "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1",
            "afl-fuzz",
            "-i",
            seeds,
            "-o",
            out,
            "-V",
            limit,
            "-c",
            library.built("cmplog"),
            "--",
            library.built("afl")};
}

/// libFuzzer ends at each crash or hang, and is started again on its corpus.
void fuzz_until(std::chrono::steady_clock::time_point end, std::size_t rival,
                const RacedLibrary& library, const fs::path& out, int core) {
    const auto left = [&] {
        return std::chrono::round<Seconds>(end - std::chrono::steady_clock::now());
    };
    for (Seconds time = left(); time > Seconds{}; time = rival == 1 ? left() : Seconds{}) {
        Words command = rival_command(rival, library, out, time);
        command.insert(command.begin(), {"taskset", "-c", std::to_string(core)});
        const Finished finished = run(command, out);
        if (rival != 1 && finished.status > (rival == 0 ? 1 : 0))
            throw Error("{} failed: {}{}", kRivals[rival], finished.out, finished.err);
    }
}

/// What the inputs in `folder` add to those in `kept`, to which it moves the useful ones.
double new_edges_in(const fs::path& folder, const fs::path& kept, const RacedLibrary& library) {
    const std::string log =
        run({library.built("libfuzzer"), "-merge=1", "-timeout=1", kept, folder},
            kept.parent_path())
            .err;
    std::smatch count;
    if (!std::regex_search(log, count, std::regex(R"((\d+) new coverage edges)")))
        throw Error("libFuzzer cannot score {}:\n{}", folder.native(), log);
    return std::stod(count[1]);
}

std::vector<double> race_once(std::size_t rival, const RacedLibrary& library, int core,
                              const std::vector<int>& checkpoints) {
    const TempFolder out("/dev/shm");
    const TempFolder copies("/dev/shm");
    const auto start = std::chrono::steady_clock::now();
    auto campaign = std::async(std::launch::async, fuzz_until, start + Seconds(checkpoints.back()),
                               rival, std::cref(library), out.path(), core);
    std::set<fs::path> seen;
    for (const int second : checkpoints) {
        std::this_thread::sleep_until(start + Seconds(second));
        const fs::path copy = copies / std::to_string(second);
        fs::create_directory(copy);
        // A fuzzer may replace an input at any time.
        std::error_code gone;
        for (const fs::path& file : fs::directory_iterator(out / "default/queue", gone)) {
            if (seen.insert(file).second) fs::create_hard_link(file, copy / file.filename(), gone);
        }
    }
    campaign.get();
    fs::create_directory(copies / "kept");
    std::vector<double> edges;
    edges.reserve(checkpoints.size());
    double total = 0;
    for (const int second : checkpoints)
        edges.push_back(total +=
                        new_edges_in(copies / std::to_string(second), copies / "kept", library));
    return edges;
}

/// Over the rounds.
std::vector<double> medians_of(const std::vector<std::vector<double>>& rounds) {
    std::vector<double> medians;
    for (std::size_t i = 0; i < rounds.front().size(); ++i) {
        std::vector<double> values(rounds.size());
        std::ranges::transform(rounds, values.begin(), [&](const auto& round) { return round[i]; });
        medians.push_back(spread_of(values).median);
    }
    return medians;
}

void report_race(const std::vector<RacedLibrary>& libraries, const std::vector<int>& checkpoints) {
    std::vector<LineChart> charts;
    std::vector<double> ratios;
    for (const RacedLibrary& library : libraries) {
        LineChart& chart = charts.emplace_back(library.sources.filename().native() + ": edges");
        std::array<std::vector<double>, kRivals.size()> edges;
        for (std::size_t rival = 0; rival < edges.size(); ++rival) {
            edges[rival] = medians_of(library.edges[rival]);
            ChartSeries& series = chart.series.emplace_back(kRivals[rival]);
            for (std::size_t i = 0; i < checkpoints.size(); ++i)
                series.points.push_back({static_cast<double>(checkpoints[i]), edges[rival][i]});
        }
        const double better = std::max(edges[1].back(), edges[2].back());
        const auto level = std::ranges::lower_bound(edges[0], better);
        ratios.push_back(edges[0].back() / better);
        fmt::print("  {} {}, against {} and {}: {:.2f} times; the better one's count {}\n",
                   chart.title, edges[0].back(), edges[1].back(), edges[2].back(), ratios.back(),
                   level == edges[0].end()
                       ? "never"
                       : fmt::format("within {} s", checkpoints[level - edges[0].begin()]));
    }
    const fs::path plot = build_path("source-race.svg");
    write_charts(plot, charts);
    fmt::print("  geometric mean: {:.2f} times; the plot is {}\n", geometric_mean(ratios),
               plot.native());
}

}  // namespace

void bench_source_race() {
    constexpr int kRounds = 3;
    fmt::print("source-race: against libFuzzer, and AFL++ in persistent mode with CmpLog\n");
    const char* const given = std::getenv("BRANCHFUZZ_SOURCES");
    if (given == nullptr)
        return fmt::print("  set BRANCHFUZZ_SOURCES, as docs/benchmarks.md says\n");
    const TempFolder builds;
    std::vector<RacedLibrary> libraries;
    for (const fs::path& folder :
         std::set<fs::path>(fs::directory_iterator(fs::absolute(given)), {})) {
        if (fs::exists(folder / "compiler-arguments"))
            libraries.push_back({folder, builds / folder.filename()});
    }
    if (libraries.empty()) throw Error("no folder in {} has a file compiler-arguments.", given);
    on_each_core(libraries.size(),
                 [&](std::size_t index, int) { build_for_rivals(libraries[index]); });

    std::vector<int> checkpoints{1, 2, 5, 10, 20, 30, 60, 120, 200};
    const int last = campaign_seconds(300);
    std::erase_if(checkpoints, [&](int second) { return second >= last; });
    checkpoints.push_back(last);
    for (int round = 1; round <= kRounds; ++round) {
        on_each_core(libraries.size() * kRivals.size(), [&](std::size_t index, int core) {
            RacedLibrary& library = libraries[index / kRivals.size()];
            const std::size_t rival = index % kRivals.size();
            library.edges[rival].push_back(race_once(rival, library, core, checkpoints));
        });
        fmt::print("source-race: after round {} of {}\n", round, kRounds);
        report_race(libraries, checkpoints);
    }
}

}  // namespace branchfuzz::testing
