/// Whole campaigns, against AFL++ and libFuzzer. Each has one core and the same seeds.
#include <fmt/format.h>

#include <cmath>
#include <future>
#include <numeric>
#include <regex>

#include "engine/store/shelf.h"
#include "tests/bench/bench.h"
#include "tests/bench/charts.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

constexpr int kPeerRounds = 3;
constexpr int kSeconds = 10;

void fuzz_with_ours(const BenchProgram& program, const fs::path& out, int seconds,
                    const Words& options = {}) {
    Words words{"fuzz", "-j1", "-i", program.seeds, "-o", out, "-V", std::to_string(seconds)};
    words.insert(words.end(), options.begin(), options.end());
    run_or_throw(branchfuzz_command(words, program.command));
}

/// `afl` is afl-fuzz and its options. Libraries are covered, as they are by us.
void fuzz_with_afl(Words afl, const BenchProgram& program, const fs::path& out, int seconds) {
    afl.insert(afl.begin(),
               {"env", "-C", out, "AFL_NO_UI=1", "AFL_SKIP_CPUFREQ=1", "AFL_TRY_AFFINITY=1",
                "AFL_INST_LIBS=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"});
    afl.insert(afl.end(), {"-i", program.seeds, "-o", out, "-V", std::to_string(seconds), "--"});
    afl.insert(afl.end(), program.command.begin(), program.command.end());
    run_or_throw(afl);
}

/// Runs a second, of a campaign that `fuzz` makes in a new folder in memory.
std::function<double()> speed_of(const std::function<void(const fs::path&)>& fuzz) {
    return [fuzz] {
        const TempFolder out("/dev/shm");
        fuzz(out.path());
        return std::stod(read_stats(out.path()).at("execs_per_sec"));
    };
}

std::optional<std::string> afl_with_qemu() {
    const char* folder = std::getenv("BRANCHFUZZ_AFL_QEMU");
    if (folder == nullptr)
        fmt::print("  set BRANCHFUZZ_AFL_QEMU to a folder with afl-fuzz and afl-qemu-trace\n");
    return folder != nullptr ? std::optional(folder + std::string("/afl-fuzz")) : std::nullopt;
}

void print_geometric_mean(const std::vector<double>& ratios) {
    fmt::print("  geometric mean: {:.1f} times\n", geometric_mean(ratios));
}

/// How many edges a campaign's queue had after each second up to `last`, by our tracer.
std::vector<double> edges_over_time(const BenchProgram& program, const fs::path& out, int last) {
    ModuleSet modules;
    const auto tracer = make_local_tracer(LocalSource::soft, spec_for(program.command), modules);
    std::map<std::string, std::uint64_t> first_seen;
    for (const fs::path& file : fs::directory_iterator(out / "default/queue")) {
        if (!fs::is_regular_file(file)) continue;
        const std::uint64_t time =
            std::stoull(std::string(note_in_name(file.filename().native(), "time").value_or("0")));
        Recorder recorder(modules, false);
        for (const auto& [edge, count] :
             recorder.run(*tracer, read_text(file), std::chrono::seconds(1)).edges) {
            std::uint64_t& seen = first_seen.try_emplace(edge, time).first->second;
            seen = std::min(seen, time);
        }
    }
    std::vector<double> edges(last + 1);
    for (const auto& [edge, time] : first_seen)
        ++edges[std::min<std::size_t>((time + 999) / 1000, last)];
    std::partial_sum(edges.begin(), edges.end(), edges.begin());
    return edges;
}

int coverage_seconds() {
    return campaign_seconds(300);
}

struct Runner {
    std::vector<double> edges;
    double speed = 0;
};

struct Race {
    Runner ours;
    Runner theirs;
};

/// Ours and QEMU mode's, at the same time on a core each.
Race race(const BenchProgram& program, const std::string& afl) {
    const TempFolder ours("/dev/shm");
    const TempFolder theirs("/dev/shm");
    auto peer = std::async(std::launch::async, [&] {
        fuzz_with_afl({afl, "-Q", "-c", "0"}, program, theirs.path(), coverage_seconds());
    });
    // Until AFL++ has taken its core.
    sleep(2);
    fuzz_with_ours(program, ours.path(), coverage_seconds());
    peer.get();

    const auto score = [&](const fs::path& out) {
        auto stats = read_stats(out);
        if (stats["saved_crashes"] != "0")
            fmt::print("  {} saved {} crashes of {}\n", out == ours.path() ? "we" : "AFL++",
                       stats["saved_crashes"], program.name);
        return Runner{edges_over_time(program, out, coverage_seconds()),
                      std::stod(stats["execs_per_sec"])};
    };
    return {score(ours.path()), score(theirs.path())};
}

/// Infinite if we never had as many edges as they ended with.
double seconds_to_draw_level(const Race& race) {
    const std::vector<double>& edges = race.ours.edges;
    const auto level = std::ranges::lower_bound(edges, race.theirs.edges.back());
    return level == edges.end() ? INFINITY : static_cast<double>(level - edges.begin());
}

Spread spread_over(const std::vector<Race>& races, const std::function<double(const Race&)>& of) {
    std::vector<double> values(races.size());
    std::ranges::transform(races, values.begin(), of);
    return spread_of(values);
}

/// Returns the median ratio of the speeds.
double print_races(const std::string& name, const std::vector<Race>& races) {
    const Spread ours = spread_over(races, [](const Race& r) { return r.ours.edges.back(); });
    const Spread theirs = spread_over(races, [](const Race& r) { return r.theirs.edges.back(); });
    const Spread edges = spread_over(
        races, [](const Race& r) { return r.ours.edges.back() / r.theirs.edges.back(); });
    const Spread speed =
        spread_over(races, [](const Race& r) { return r.ours.speed / r.theirs.speed; });
    fmt::print(
        "  {:<10} {} edges against {}: {} times; their count after {} s; {} times the runs\n", name,
        ours.median, theirs.median, edges.text(2),
        spread_over(races, seconds_to_draw_level).text(0), speed.text(1));
    return speed.median;
}

ChartSeries median_edges(const std::string& name, const std::vector<Race>& races,
                         Runner Race::* runner) {
    ChartSeries series{name};
    for (int second = 0; second <= coverage_seconds(); second += second < 30 ? 1 : 5) {
        const Spread edges =
            spread_over(races, [&](const Race& r) { return (r.*runner).edges[second]; });
        series.points.push_back({static_cast<double>(second), edges.median});
    }
    return series;
}

}  // namespace

void bench_peers() {
    const TempFolder folder;
    const std::vector<BenchProgram> programs = with_stb_image(folder);
    const auto ours = [](const BenchProgram& program, const Words& options = {}) {
        return speed_of(
            [=](const fs::path& out) { fuzz_with_ours(program, out, kSeconds, options); });
    };
    const auto afl = [](const Words& command, const BenchProgram& program) {
        return speed_of(
            [=](const fs::path& out) { fuzz_with_afl(command, program, out, kSeconds); });
    };

    fmt::print("peers: against AFL++'s QEMU mode\n");
    if (const auto with_qemu = afl_with_qemu()) {
        std::vector<double> ratios;
        ratios.reserve(programs.size());
        for (const BenchProgram& program : programs)
            ratios.push_back(compare(program.name, "runs/s", kPeerRounds, ours(program),
                                     afl({*with_qemu, "-Q"}, program)));
        print_geometric_mean(ratios);
    }
    fmt::print("peers: stb_image, against fuzzers that have its source\n");
    BenchProgram stb = programs.back();
    const BenchProgram instrumented{
        stb.name, {compile_stb_image(folder, "afl", {"afl-clang-fast"}), "@@"}, stb.seeds};
    compare("AFL++", "runs/s", kPeerRounds, ours(stb), afl({"afl-fuzz"}, instrumented));

    stb.command.clear();
    const std::string harness =
        compile_stb_image(folder, "harness.so", {"cc", "-s", "-DHARNESS", "-shared", "-fPIC"});
    const std::string libfuzzer =
        compile_stb_image(folder, "libfuzzer", {"clang-22", "-DHARNESS", "-fsanitize=fuzzer"});
    compare("libFuzzer", "runs/s", kPeerRounds, ours(stb, {"--harness", harness}), [&] {
        const TempFolder corpus("/dev/shm");
        const std::string log = run({libfuzzer, fmt::format("-max_total_time={}", kSeconds),
                                     "-print_final_stats=1", corpus.path(), stb.seeds},
                                    corpus.path())
                                    .err;
        std::smatch speed;
        if (!std::regex_search(log, speed, std::regex(R"(average_exec_per_sec: +(\d+))")))
            throw Error("libFuzzer failed:\n{}", log);
        return std::stod(speed[1]);
    });
}

void bench_coverage() {
    fmt::print("coverage: {} s beside QEMU mode with CmpLog\n", coverage_seconds());
    const std::optional<std::string> with_qemu = afl_with_qemu();
    if (!with_qemu) return;
    const TempFolder folder;
    const std::vector<BenchProgram> programs = with_stb_image(folder);
    const fs::path plot = build_path("coverage-over-time.svg");
    std::map<std::string, std::vector<Race>> races_of;
    // A round takes half an hour, so each ends with the figures so far.
    for (int round = 1; round <= kPeerRounds; ++round) {
        fmt::print("coverage: after round {} of {}\n", round, kPeerRounds);
        std::vector<LineChart> charts;
        std::vector<double> speeds;
        for (const BenchProgram& program : programs) {
            std::vector<Race>& races = races_of[program.name];
            races.push_back(race(program, *with_qemu));
            speeds.push_back(print_races(program.name, races));
            charts.push_back({program.name + ": edges",
                              {median_edges("branchfuzz", races, &Race::ours),
                               median_edges("AFL++ QEMU mode with CmpLog", races, &Race::theirs)}});
        }
        print_geometric_mean(speeds);
        write_charts(plot, charts);
    }
    fmt::print("  the plot is {}\n", shown(plot));
}

}  // namespace branchfuzz::testing
