/// Whole campaigns, against AFL++ and libFuzzer. Each has one core and the same seeds.
#include <fmt/format.h>

#include <future>
#include <regex>

#include "engine/store/shelf.h"
#include "tests/bench/bench.h"
#include "tracer/base/error.h"

namespace branchfuzz::testing {
namespace {

constexpr int kRounds = 3;
constexpr int kSeconds = 5;

Finished run_or_throw(const Words& command) {
    Finished finished = run(command);
    if (finished.status != 0)
        throw Error("{} failed:\n{}{}", command.front(), finished.out, finished.err);
    return finished;
}

std::string compile_stb_image(const TempFolder& folder, const std::string& name, Words compiler) {
    compiler.insert(compiler.end(), {"-O2", source_path("tests/bench/stb_image_program.c"), "-lm",
                                     "-o", folder / name});
    run_or_throw(compiler);
    return folder / name;
}

std::vector<BenchProgram> with_stb_image(const TempFolder& folder) {
    std::vector<BenchProgram> programs = bench_programs();
    programs.push_back({"stb_image",
                        {compile_stb_image(folder, "plain", {"cc", "-s"}), "@@"},
                        source_path("corpus/png")});
    return programs;
}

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

/// How many edges a campaign's queue had after each of `seconds`, by our tracer.
std::vector<std::size_t> edges_over_time(const BenchProgram& program, const fs::path& out,
                                         const std::vector<int>& seconds) {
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
    std::vector<std::size_t> edges;
    edges.reserve(seconds.size());
    for (const int second : seconds)
        edges.push_back(std::ranges::count_if(
            first_seen, [&](const auto& edge) { return edge.second <= second * 1000ULL; }));
    return edges;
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
        for (const BenchProgram& program : programs)
            compare(program.name, "runs/s", kRounds, ours(program),
                    afl({*with_qemu, "-Q"}, program));
    }
    fmt::print("peers: stb_image, against fuzzers that have its source\n");
    BenchProgram stb = programs.back();
    const BenchProgram instrumented{
        stb.name, {compile_stb_image(folder, "afl", {"afl-clang-fast"}), "@@"}, stb.seeds};
    compare("AFL++", "runs/s", kRounds, ours(stb), afl({"afl-fuzz"}, instrumented));

    stb.command.clear();
    const std::string harness =
        compile_stb_image(folder, "harness.so", {"cc", "-s", "-DHARNESS", "-shared", "-fPIC"});
    const std::string libfuzzer =
        compile_stb_image(folder, "libfuzzer", {"clang-22", "-DHARNESS", "-fsanitize=fuzzer"});
    compare("libFuzzer", "runs/s", kRounds, ours(stb, {"--harness", harness}), [&] {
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
    const std::vector<int> seconds{1, 5, 15, 30, 60, 120, 300};
    fmt::print("coverage: edges after {} s, ours and QEMU mode with CmpLog side by side\n",
               fmt::join(seconds, ", "));
    const std::optional<std::string> with_qemu = afl_with_qemu();
    if (!with_qemu) return;
    const TempFolder folder;
    for (const BenchProgram& program : with_stb_image(folder)) {
        const TempFolder ours("/dev/shm");
        const TempFolder theirs("/dev/shm");
        auto peer = std::async(std::launch::async, [&] {
            fuzz_with_afl({*with_qemu, "-Q", "-c", "0"}, program, theirs.path(), seconds.back());
        });
        // Until AFL++ has taken its core.
        sleep(2);
        fuzz_with_ours(program, ours.path(), seconds.back());
        peer.get();
        fmt::print("  {:<10} ours {}\n  {:<10} QEMU {}\n", program.name,
                   fmt::join(edges_over_time(program, ours.path(), seconds), " "), "",
                   fmt::join(edges_over_time(program, theirs.path(), seconds), " "));
    }
}

}  // namespace branchfuzz::testing
