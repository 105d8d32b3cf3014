/// Whole campaigns, through the command line.
#include <csignal>
#include <fstream>
#include <thread>

#include "engine/store/input_files.h"
#include "tests/bench/bench.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

Words fuzz_command(const BenchProgram& program, const fs::path& out, const std::string& workers,
                   const std::string& seconds) {
    return branchfuzz_command(
        {"fuzz", "-i", program.seeds, "-o", out, "-s", "1", "-j", workers, "-V", seconds},
        program.command);
}

Finished check(const Finished& finished) {
    if (finished.status != 0) throw Error("the campaign failed: {}", finished.err);
    return finished;
}

/// 0 before the first fuzzer_stats.
double stat(const TempFolder& out, const std::string& key) {
    return std::strtod(read_stats(out.path())[key].c_str(), nullptr);
}

double runs_a_second(const BenchProgram& program, const std::string& workers) {
    const TempFolder out;
    check(run(fuzz_command(program, out.path(), workers, "10")));
    return stat(out, "execs_per_sec");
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
    using Microseconds = std::chrono::duration<double, std::micro>;
    fmt::print("The engine's own CPU time for each run, in a 60 s campaign with one worker:\n");
    for (const BenchProgram& program : bench_programs()) {
        const TempFolder out;
        Process engine(fuzz_command(program, out.path(), "1", "60"));
        eventually([&] { return stat(out, "run_time") >= 30 || engine.has_ended(); });
        const Microseconds first_time = engine.cpu_time();
        const double first_runs = stat(out, "execs_done");
        const Microseconds time = check(engine.wait()).cpu_time;
        const double runs = stat(out, "execs_done");
        fmt::print("  {:<18} {:.1f} us, {:.1f}% of the time; in the second half {:.1f} us\n",
                   program.name, time.count() / runs, 100 * (time / std::chrono::seconds(60)),
                   (time - first_time).count() / (runs - first_runs));
    }
}

void bench_scaling() {
    fmt::print("Runs a second in a 10 s campaign with -j 2, against -j 1:\n");
    const BenchProgram program = bench_programs().front();
    compare(
        program.name, "runs/s", 3, [&] { return runs_a_second(program, "2"); },
        [&] { return runs_a_second(program, "1"); });
}

void bench_memory() {
    fmt::print(
        "Memory over a million runs of a fully covered program, against that at the first "
        "sample:\n");
    constexpr long kSettled = 100'000;
    constexpr long kSampleEvery = 250'000;
    constexpr long kLast = kSettled + 1'000'000;
    const TempFolder seeds;
    // They reach all of it, and one mutant in some hundreds crashes.
    for (const char* seed : {"F...", "Fu..", "Fuz.", "Fuzz"}) seeds.write(seed, seed);
    const TempFolder out;
    Process engine(branchfuzz_command({"fuzz", "-i", seeds.path(), "-o", out.path(), "-s", "1"},
                                      {test_program("nested_bytes")}));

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

void bench_long() {
    using namespace std::chrono_literals;
    fmt::print("A 30-minute campaign on readelf with one worker, every five minutes:\n");
    const BenchProgram program = bench_programs().front();
    const TempFolder out;
    const Words command =
        branchfuzz_command({"fuzz", "-j1", "-i", program.seeds, "-o", out.path()}, program.command);
    const auto speed_over = [&](Duration time) {
        const double runs = stat(out, "execs_done");
        const double seconds = stat(out, "run_time");
        std::this_thread::sleep_for(time);
        return (stat(out, "execs_done") - runs) / (stat(out, "run_time") - seconds);
    };

    Process engine(command);
    double speed = 0;
    for (int minutes = 5; minutes <= 30; minutes += 5) {
        speed = speed_over(5min);
        if (engine.has_ended()) throw Error("the campaign failed: {}", engine.wait().err);
        std::size_t bytes = 0;
        for (const InputFile& file : list_inputs(out.path())) bytes += file.size;
        fmt::print(
            "  {:>2} min: {:.0f} runs/s; corpus {} in {} KiB; engine {} KiB, servers {} KiB; {} "
            "crashes\n",
            minutes, speed, stat(out, "corpus_count"), bytes >> 10, resident_memory(engine.pid()),
            memory_of_helpers(engine), stat(out, "saved_crashes"));
    }
    check(engine.end(SIGTERM));

    // The corpus decides the speed too. A new process on the same one shows what age alone costs.
    const Process resumed(command);
    eventually([&] { return read_stats(out.path())["activity"] == "fuzzing"; });
    const double fresh = speed_over(2min);
    fmt::print(
        "  the last five minutes had {:.2f} times the speed of a new process, whose engine has {} "
        "KiB\n",
        speed / fresh, resident_memory(resumed.pid()));
}

void bench_resume() {
    const std::array<int, 2> sizes{100'000, 10'000};
    const std::array<TempFolder, 2> folders{TempFolder("/dev/shm"), TempFolder("/dev/shm")};
    for (const std::size_t which : {0, 1}) {
        for (int i = 0; i < sizes[which]; ++i)
            folders[which].write(fmt::format("in/{}", i), fmt::format("TAGFN\x08{:08}", i));
    }
    const auto time_of = [&](const TempFolder& folder, bool resumes) {
        return [&folder, resumes] {
            if (!resumes) fs::remove_all(folder / "out");
            const Words command = branchfuzz_command(
                {"fuzz", "-j1", "-E0", "-i", resumes ? "-" : folder / "in", "-o", folder / "out"},
                {build_path("harnesses/tagfile"), "@@"});
            return 1000 * seconds_of([&] { check(run(command)); });
        };
    };
    fmt::print("The time until fuzzing can begin with 100,000 inputs, against 10,000:\n");
    compare("start", "ms", 3, time_of(folders[0], false), time_of(folders[1], false));
    compare("resume", "ms", 3, time_of(folders[0], true), time_of(folders[1], true));
}

}  // namespace branchfuzz::testing
