/// Whole campaigns, through the command line.
#include <fstream>
#include <thread>

#include "tests/bench/bench.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

struct Campaign {
    double runs = 0;
    double runs_a_second = 0;
    double engine_microseconds = 0;
};

Campaign fuzz(const BenchProgram& program, const std::string& workers, const std::string& seconds) {
    const TempFolder out;
    const Finished finished = run(branchfuzz_command(
        {"fuzz", "-i", program.seeds, "-o", out.path(), "-s", "1", "-j", workers, "-V", seconds},
        program.command));
    if (finished.status != 0) throw Error("the campaign failed: {}", finished.err);
    auto stats = read_stats(out.path());
    return {std::stod(stats["execs_done"]), std::stod(stats["execs_per_sec"]),
            std::chrono::duration<double, std::micro>(finished.cpu_time).count()};
}

/// What the process holds that is no file's, in KiB.
long resident_memory(pid_t pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    long total = 0;
    for (std::string word; status >> word;) {
        long size = 0;
        if ((word == "RssAnon:" || word == "RssShmem:") && status >> size) total += size;
    }
    return total;
}

/// The sum over the wardens and fork servers: those that are not gone a moment later.
long memory_of_helpers(const Process& engine) {
    const std::vector<pid_t> processes = engine.descendants();
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    long total = 0;
    for (const pid_t pid : processes) total += resident_memory(pid);
    return total;
}

}  // namespace

void bench_engine() {
    fmt::print("The engine's own CPU time in the first 60 s of a campaign, with one worker:\n");
    for (const BenchProgram& program : bench_programs()) {
        const Campaign campaign = fuzz(program, "1", "60");
        const double each = campaign.engine_microseconds / campaign.runs;
        fmt::print("  {:<18} {:>8.1f} us a run, {:.1f}% of the time, at {:.0f} runs/s\n",
                   program.name, each, each * campaign.runs_a_second / 1e4, campaign.runs_a_second);
    }
}

void bench_scaling() {
    fmt::print("Runs a second in a 10 s campaign with -j 2, against -j 1:\n");
    const BenchProgram program = bench_programs().front();
    compare(
        program.name, "runs/s", 3, [&] { return fuzz(program, "2", "10").runs_a_second; },
        [&] { return fuzz(program, "1", "10").runs_a_second; });
}

void bench_memory() {
    fmt::print("Memory over a million runs of tagfile, against that at the first sample:\n");
    constexpr long kSettled = 100'000;
    constexpr long kSampleEvery = 250'000;
    constexpr long kLast = kSettled + 1'000'000;
    const TempFolder seeds;
    seeds.write("seed", "TAGFN\x02hi");
    const TempFolder out;
    Process engine(
        branchfuzz_command({"fuzz", "-i", seeds.path(), "-o", out.path(), "-s", "1", "-G", "12"},
                           {build_path("harnesses/tagfile"), "@@"}));

    double first = 0;
    for (long due = kSettled, runs = 0; runs < kLast;) {
        if (engine.has_ended()) throw Error("the campaign failed: {}", engine.wait().err);
        std::this_thread::sleep_for(std::chrono::seconds(1));
        auto stats = read_stats(out.path());
        runs = stats.empty() ? 0 : std::stol(stats["execs_done"]);
        if (runs < due) continue;
        const long own = resident_memory(engine.pid());
        const long server = memory_of_helpers(engine);
        if (first == 0) first = static_cast<double>(own + server);
        fmt::print("  {:>8} runs, corpus {}: engine {} KiB, servers {} KiB: {:.3f} times\n", runs,
                   stats["corpus_count"], own, server, static_cast<double>(own + server) / first);
        due = std::min(runs + kSampleEvery, kLast);
    }
}

}  // namespace branchfuzz::testing
