/// `cov`, its page, and `cmin`.
#include <fmt/core.h>

#include <random>
#include <thread>

#include "engine/store/input_files.h"
#include "tests/bench/bench.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

struct Cost {
    double seconds = 0;
    /// Its own, without the target's.
    double cpu_seconds = 0;
    /// The most that the process itself held.
    double mebibytes = 0;
};

Cost cost_of(const Words& command) {
    const auto start = std::chrono::steady_clock::now();

    Process process(command);
    Cost cost;
    while (!process.has_ended()) {
        const std::string status = read_text(fmt::format("/proc/{}/status", process.pid()));
        if (const std::size_t at = status.find("VmHWM:"); at != std::string::npos)
            cost.mebibytes = std::stod(status.substr(at + 6)) / 1024;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    cost.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const Finished finished = process.wait();
    if (finished.status != 0)
        throw Error("{} failed: {}{}", command.front(), finished.out, finished.err);
    cost.cpu_seconds = std::chrono::duration<double>(finished.cpu_time).count();
    return cost;
}

std::vector<InputFile> fuzz_sqlite(const TempFolder& folder) {
    cost_of(branchfuzz_command({"fuzz", "-i", source_path("corpus/sql"), "-o", folder / "campaign",
                                "-j", "1", "-s", "1", "-E", "20000"},
                               kSqliteCommand));
    return list_inputs(folder / "campaign");
}

std::string describe_folder(const fs::path& folder) {
    const std::vector<InputFile> files = list_inputs(folder);
    std::size_t bytes = 0;
    for (const InputFile& file : files) bytes += file.size;
    return fmt::format("{} inputs of {} bytes", files.size(), bytes);
}

}  // namespace

void write_sqlite_mutants(const TempFolder& folder, int count) {
    const std::vector<InputFile> queue = fuzz_sqlite(folder);
    std::mt19937 random(1);
    for (int i = 0; i < count; ++i) {
        std::string input = read_text(queue[random() % queue.size()].path);
        input[random() % input.size()] = static_cast<char>(' ' + (random() % 95));
        folder.write(fmt::format("all/{}/{}", i / 10'000, i), input);
    }
}

void bench_corpus() {
    const TempFolder folder;
    write_sqlite_mutants(folder, 100'000);
    fmt::print("corpus: sqlite3 on 10,000 inputs and on 100,000\n");
    for (const Words& verb : {Words{"cov", "--format", "html"}, Words{"cmin", "--buckets"}}) {
        const auto cost_on = [&](const std::string& inputs) {
            Words options = verb;
            options.insert(options.end(),
                           {"-t", "1000", "-i", folder / inputs, "-o", folder / "result"});
            fs::remove_all(folder / "result");
            return cost_of(branchfuzz_command(options, kSqliteCommand));
        };
        const Cost few = cost_on("all/0");
        const Cost many = cost_on("all");
        fmt::print(
            "  {:<5} {:.1f} s and {:.1f} s; of CPU {:.1f} s and {:.1f} s: {:.1f} times; {:.0f} MiB "
            "and {:.0f} MiB\n",
            verb.front(), few.seconds, many.seconds, few.cpu_seconds, many.cpu_seconds,
            many.cpu_seconds / few.cpu_seconds, few.mebibytes, many.mebibytes);
    }
}

void bench_page() {
    const TempFolder folder;
    fuzz_sqlite(folder);
    cost_of(branchfuzz_command(
        {"cov", "-i", folder / "campaign", "--format", "html", "-o", folder / "sqlite.html"}));
    cost_of(branchfuzz_command({"cov", "-i", source_path("corpus/tagfile"), "--format", "html",
                                "-o", folder / "tagfile.html"},
                               {build_path("harnesses/tagfile")}));
    const auto opening = [&](const char* page) {
        return std::stod(
            run({"node", source_path("tests/coverage/page/time_opening.js"), folder / page}).out);
    };
    fmt::print("page: opening sqlite3's report of {:.1f} MB, against tagfile's\n",
               static_cast<double>(fs::file_size(folder / "sqlite.html")) / 1e6);
    compare(
        "sqlite3", "ms", 5, [&] { return opening("sqlite.html"); },
        [&] { return opening("tagfile.html"); });
}

void bench_cmin() {
    const char* corpus = std::getenv("CMIN_CORPUS");
    const char* program = std::getenv("CMIN_PROGRAM");
    const char* instrumented = std::getenv("CMIN_AFL_PROGRAM");
    if (corpus == nullptr || program == nullptr || instrumented == nullptr) {
        fmt::print("cmin: skipped; set CMIN_CORPUS, CMIN_PROGRAM and CMIN_AFL_PROGRAM\n");
        return;
    }
    const TempFolder folder;
    const auto milliseconds = [&](const std::string& output, const Words& command) {
        fs::remove_all(output);
        return cost_of(command).seconds * 1000;
    };
    fmt::print("cmin: {}, against afl-cmin\n", describe_folder(corpus));
    const std::string ours = folder / "ours";
    const std::string theirs = folder / "theirs";
    // afl-cmin runs one input at a time.
    compare(
        "one worker", "ms", 3,
        [&] {
            return milliseconds(
                ours, branchfuzz_command({"cmin", "--buckets", "-j", "1", "-i", corpus, "-o", ours},
                                         {program}));
        },
        [&] {
            return milliseconds(theirs, {"env", "AFL_ALLOW_TMP=1", "afl-cmin", "-i", corpus, "-o",
                                         theirs, "--", instrumented});
        });
    fmt::print("  it keeps {}, against {}\n", describe_folder(ours), describe_folder(theirs));
}

}  // namespace branchfuzz::testing
