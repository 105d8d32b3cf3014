/// `replay` and `triage`, on the planted bugs of tests/replay.
#include <fcntl.h>
#include <fmt/core.h>

#include <sys/resource.h>
#include <sys/wait.h>

#include <fstream>
#include <random>
#include <thread>

#include "tests/bench/bench.h"
#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/base/spawn.h"
#include "tracer/base/text.h"

namespace branchfuzz::testing {
namespace {

double milliseconds_of(const std::function<void()>& work) {
    return 1000 * seconds_of(work);
}

void check_no_error(const Finished& finished) {
    if (finished.status > 1) throw Error("branchfuzz failed: {}", finished.err);
}

/// 0 if the process has gone.
double peak_megabytes_of(pid_t pid) {
    std::ifstream status(fmt::format("/proc/{}/status", pid));
    double kibibytes = 0;
    for (std::string word; status >> word && !(word == "VmHWM:" && status >> kibibytes);) {
    }
    return kibibytes * 1024 / 1e6;
}

/// The most that a command and all its descendants hold at once. Shared pages count for each.
double peak_megabytes(const Words& command) {
    Process process(command);
    double peak = 0;
    while (!process.has_ended()) {
        double sum = peak_megabytes_of(process.pid());
        for (const pid_t pid : process.descendants()) sum += peak_megabytes_of(pid);
        peak = std::max(peak, sum);
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    check_no_error(process.wait());
    return peak;
}

void run_natively(const std::string& program, const fs::path& input) {
    const Descriptor file(open(input.c_str(), O_RDONLY | O_CLOEXEC));
    const Descriptor nothing(open("/dev/null", O_WRONLY | O_CLOEXEC));
    waitpid(spawn(program, {program}, std::array{file.get(), nothing.get(), nothing.get()}),
            nullptr, 0);
}

}  // namespace

void bench_replay() {
    const TempFolder folder;
    // Each round is two branches, and one of them cannot be predicted.
    const auto record = [&](long branches) {
        const std::string name = std::to_string(branches);
        return branchfuzz_command(
            {"replay", "-i", folder.write(name, fmt::format("l00{}", branches / 2)), "--format",
             "record", "-o", folder / (name + ".record")},
            {test_program("bug_zoo")});
    };
    const auto list = [&](long branches) {
        return branchfuzz_command({"replay", "--trace", folder / fmt::format("{}.record", branches),
                                   "--format", "branches", "-o", "/dev/null"});
    };
    const auto show_end = [&](long branches) {
        return branchfuzz_command(
            {"replay", "--trace", folder / fmt::format("{}.record", branches), "--last", "50"});
    };
    constexpr long kLong = 100'000'000;
    constexpr long kShort = 10'000'000;
    const auto scale = [](const std::string& title, const std::function<Words(long)>& command) {
        compare(
            title, "ms", 3,
            [&] { return milliseconds_of([&] { check_no_error(run(command(kLong))); }); },
            [&] { return milliseconds_of([&] { check_no_error(run(command(kShort))); }); });
    };
    fmt::print("A run of 100 million branches, against one of 10 million:\n");
    scale("recording", record);
    scale("all branches", list);
    scale("--last 50", show_end);
    fmt::print(
        "  memory of all processes: {:.0f} MB to record, {:.0f} MB to list; the record has {:.0f} "
        "MB\n",
        peak_megabytes(record(kLong)), peak_megabytes(list(kLong)),
        static_cast<double>(fs::file_size(folder / fmt::format("{}.record", kLong))) / 1e6);
}

void bench_cause() {
    const TempFolder folder;
    const std::string input = folder.write("input", std::string(64, 'x') + "AAAAAAAA");
    const auto command = [&](long branches, Words options) {
        options.insert(options.end(), {"-i", input});
        return branchfuzz_command(options, {test_program("long_cause"), std::to_string(branches)});
    };
    const auto cause = [&](long branches) {
        return command(branches, {"replay", "--format", "json"});
    };
    // It prints the mean milliseconds of a step back.
    const std::string timed_steps =
        "python import time; start = time.time(); gdb.execute('reverse-stepi 100', "
        "to_string=True); "
        "print('=', (time.time() - start) * 10)";
    const auto step_back = [&](long branches) {
        return Words{"gdb",
                     "-nx",
                     "-batch",
                     "-ex",
                     "target remote | " + shell_words(command(branches, {"debug", "--serve"})),
                     "-ex",
                     timed_steps};
    };
    constexpr long kLong = 100'000'000;
    fmt::print("A run of 100 million branches, whose cause is at its start:\n");
    compare(
        "the report with its cause, against the record", "ms", 3,
        [&] {
            Finished finished;
            const double time = milliseconds_of([&] { finished = run(cause(kLong)); });
            if (finished.out.find("bytes 64-71") == std::string::npos)
                throw Error("no cause: {}", finished.err);
            return time;
        },
        [&] {
            return milliseconds_of([&] {
                check_no_error(
                    run(command(kLong, {"replay", "--format", "record", "-o", folder / "record"})));
            });
        });
    compare(
        "a step back in gdb, against one plain run", "ms", 3,
        [&] {
            const std::string out = run_or_throw(step_back(kLong)).out;
            return std::stod(out.substr(out.rfind("= ") + 2));
        },
        [&] {
            return milliseconds_of([&] {
                run({"sh", "-c", R"(ulimit -c 0; exec "$0" $1 < "$2")", test_program("long_cause"),
                     std::to_string(kLong), input});
            });
        });
    for (const long branches : {kLong / 10, kLong, 2 * kLong}) {
        fmt::print(
            "  memory of all processes at {} million: {:.0f} MB for the cause, {:.0f} MB with "
            "gdb\n",
            branches / 1'000'000, peak_megabytes(cause(branches)),
            peak_megabytes(step_back(branches)));
    }
}

void bench_triage() {
    constexpr int kCrashes = 1000;
    constexpr std::string_view kBugs = "wrpmzdhbskjn";
    const std::string program = test_program("bug_zoo");
    const TempFolder folder;
    std::mt19937 random(1);
    for (int i = 0; i < kCrashes; ++i) {
        std::string input(48, kBugs[i % kBugs.size()]);
        std::generate(input.begin() + 1, input.end(), std::ref(random));
        folder.write(std::to_string(i), input);
    }
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    const auto native = [&] {
        for (int i = 0; i < kCrashes; ++i) run_natively(program, folder / std::to_string(i));
    };
    fmt::print("Triage of {} crashes, against running the untouched program once on each:\n",
               kCrashes);
    for (const std::size_t workers : {std::size_t{1}, available_cores()}) {
        const Words triage = branchfuzz_command(
            {"triage", "-i", folder.path(), "-j", std::to_string(workers)}, {program});
        compare(
            fmt::format("-j {}", workers), "ms", 5,
            [&] { return milliseconds_of([&] { check_no_error(run(triage)); }); },
            [&] { return milliseconds_of(native); });
    }
}

}  // namespace branchfuzz::testing
