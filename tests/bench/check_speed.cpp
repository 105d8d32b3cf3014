/// What the memory checker costs, and whether it reports anything that Memcheck does not.
#include <algorithm>

#include "engine/crash/memory_verdict.h"
#include "engine/store/input_files.h"
#include "tests/bench/applications.h"
#include "tests/bench/bench.h"
#include "tests/support/memcheck.h"
#include "tracer/base/text.h"

namespace branchfuzz::testing {
namespace {

constexpr std::size_t kLargestChecked = 16 << 20;
constexpr Duration kCheckedTimeout = std::chrono::seconds(60);

std::unique_ptr<Tracer> checking_tracer(const Words& command, abi::Checks checks,
                                        ModuleSet& modules, Mode mode = Mode::automatic) {
    TargetSpec spec = spec_for(command, mode);
    spec.checks = checks;
    return make_local_tracer(LocalSource::soft, spec, modules, {.largest_input = kLargestChecked});
}

/// The queue of a campaign.
std::vector<Bytes> grow_queue(const Words& command, const fs::path& seeds, int seconds) {
    const TempFolder out("/dev/shm");
    run_or_throw(branchfuzz_command({"fuzz", "-j1", "-i", seeds, "-o", out.path(), "-V",
                                     std::to_string(seconds), "--no-memory-checks"},
                                    command));
    std::vector<Bytes> queue;
    for (const InputFile& file : list_inputs(out / "default/queue"))
        queue.push_back(read_input(file, kLargestChecked).value_or(Bytes{}));
    return queue;
}

std::string memcheck_errors(Words command, ByteView input) {
    const TempFolder folder;
    const std::string path = folder.write("input", as_text(input));
    std::ranges::replace(command, std::string("@@"), path);
    Words words{"timeout", "600", "sh", "-c", R"(exec "$@" <input >/dev/null)", "sh"};
    std::ranges::copy(under_memcheck(command), std::back_inserter(words));
    return run(words, folder.path()).err;
}

/// Runs of about a second, so that nobody's start-up counts for much.
std::vector<Application> long_runs(const TempFolder& folder) {
    const auto repeated = [](const std::string& text, int times) {
        std::string whole;
        for (int i = 0; i < times; ++i) whole += text;
        return whole;
    };
    const std::string boxes =
        "<box id='b1' size='small'><label>part</label>nuts &amp; bolts</box>\n";
    const fs::path xml = folder.write("a.xml", "<a>" + repeated(boxes, 150'000) + "</a>");
    const fs::path sql = folder.write("a.sql", R"(create table t(a, b); create index i on t(b);
        with recursive n(x) as (select 1 union all select x + 1 from n where x < 300000)
        insert into t select x, hex(x * 7919 % 100003) from n; select count(distinct b) from t;)");
    const fs::path script = folder.write("a.js", R"(var all = {};
        for (var i = 0; i < 300000; i++) all["k" + i % 999] = [i, String(i).split("").join("-")];)");
    const fs::path program = spec_for({"sqlite3"}).program();
    run_or_throw({"cjpeg", "-outfile", folder / "a.jpg",
                  folder.write("a.ppm", "P6 3000 3000 255\n" + repeated(boxes, 450'000))});
    return {{"objdump", program, {"objdump", "-d", "@@"}},
            {"xmllint", xml, {"xmllint", "--nonet", "--noout", "@@"}},
            {"djpeg", folder / "a.jpg", {"djpeg", "@@"}},
            {"sqlite3", sql, {"sqlite3", "-safe", ":memory:"}},
            {"mujs", script, {"mujs", "@@"}},
            {"xz", xml, {"xz", "-3", "-c", "@@"}}};
}

void compare_on_queues() {
    fmt::print("Time of a queue's runs from a snapshot, with address checks against none:\n");
    const TempFolder folder;
    std::vector<double> ratios;
    for (const BenchProgram& program : with_stb_image(folder)) {
        const std::vector<Bytes> queue = grow_queue(program.command, program.seeds, 5);
        ModuleSet modules;
        const auto checked = checking_tracer(program.command, abi::Checks::addresses, modules);
        const auto unchecked = checking_tracer(program.command, abi::Checks::none, modules);
        const auto time_of = [&](Tracer& tracer) {
            return 1e6 / static_cast<double>(queue.size()) * seconds_of([&] {
                       for (const Bytes& input : queue)
                           run_for_outcome(tracer, input, kCheckedTimeout);
                   });
        };
        time_of(*checked);
        time_of(*unchecked);
        ratios.push_back(compare(
            program.name, "us", 5, [&] { return time_of(*checked); },
            [&] { return time_of(*unchecked); }));
    }
    fmt::print("  geometric mean: {:.2f} times\n", geometric_mean(ratios));
}

void compare_on_long_runs() {
    const TempFolder folder;
    const std::vector<Application> runs = long_runs(folder);
    const auto our_time = [](const Application& each, abi::Checks checks) {
        ModuleSet modules;
        return 1e3 * seconds_of([&] {
                   const Outcome outcome =
                       run_for_outcome(*checking_tracer(each.command, checks, modules, Mode::exec),
                                       read_file(each.seed), kCheckedTimeout);
                   if (outcome.kind != Outcome::Kind::exited || outcome.status != 0)
                       throw Error("{} {}.", each.name, describe(outcome));
               });
    };
    fmt::print("Time of one long run from the start, with address checks against none:\n");
    for (const Application& each : runs) {
        compare(
            each.name, "ms", 3, [&] { return our_time(each, abi::Checks::addresses); },
            [&] { return our_time(each, abi::Checks::none); });
    }
    fmt::print("The same under Memcheck, against all of our checks:\n");
    for (const Application& each : runs) {
        compare(
            each.name, "ms", 3,
            [&] {
                return 1e3 *
                       seconds_of([&] { memcheck_errors(each.command, read_file(each.seed)); });
            },
            [&] { return our_time(each, abi::Checks::all); });
    }
}

/// Prints the program's row, and returns how many of our reports Memcheck does not share. A run
/// that crashes or hangs only under the checker counts as one.
std::size_t count_own_reports(const Application& application, int seconds) {
    constexpr std::size_t kAskedOfEach = 2;
    const std::vector<Bytes> queue = grow_queue(application.command, application.seed, seconds);
    ModuleSet modules;
    const auto tracer = checking_tracer(application.command, abi::Checks::all, modules);
    const auto unchecked = checking_tracer(application.command, abi::Checks::none, modules);
    std::map<std::uint64_t, std::size_t> by_signature;
    std::size_t reports = 0;
    std::size_t own = 0;
    bool has_threads = false;
    for (const Bytes& input : queue) {
        const Outcome outcome = run_for_outcome(*tracer, input, kCheckedTimeout);
        if (outcome.kind == Outcome::Kind::refused) throw Error("{}", outcome.refusal);
        has_threads = has_threads || outcome.has_threads;
        if (!outcome.is_memory_error()) {
            const Outcome plain = run_for_outcome(*unchecked, input, kCheckedTimeout);
            if (plain.kind == outcome.kind && plain.status == outcome.status) continue;
            if (outcome.kind != Outcome::Kind::exited) ++own;
            fmt::print("    checked it {}; unchecked it {}\n", describe(outcome), describe(plain));
            continue;
        }
        ++reports;
        if (++by_signature[outcome.crash.signature] > kAskedOfEach) continue;
        const Verdict verdict = judge_memory_error(outcome.crash.memory);
        const bool is_shared =
            memcheck_titles(memcheck_errors(application.command, input)).contains(verdict.title);
        if (!is_shared) ++own;
        fmt::print("    {}: {} at {}: {}\n", is_shared ? "both" : "only ours", verdict.title,
                   modules.describe(outcome.crash.location), verdict.detail);
    }
    fmt::print("  {:<13} {:>7} {:>8} {:>7} {:>10}  {}{}\n", application.name, queue.size(), reports,
               by_signature.size(), own, has_threads ? "threads " : "",
               tracer->describe().heap_problem);
    return own;
}

}  // namespace

void bench_checks() {
    on_one_core([](int) {
        compare_on_queues();
        compare_on_long_runs();
    });
}

void bench_default_checks() {
    const int seconds = campaign_seconds(10);
    fmt::print("Runs a second in campaigns of {} s, against --no-memory-checks:\n", seconds);
    std::vector<double> ratios;
    for (const BenchProgram& program : bench_programs()) {
        const auto speed_with = [&](Words options) {
            options.emplace_back("--");
            options.insert(options.end(), program.command.begin(), program.command.end());
            return campaign_speed(program.seeds, options, seconds);
        };
        ratios.push_back(compare(
            program.name, "runs/s", 5, [&] { return speed_with({}); },
            [&] { return speed_with({"--no-memory-checks"}); }));
    }
    fmt::print("  geometric mean: {:.3f} times\n", geometric_mean(ratios));
}

void bench_false_reports() {
    const int seconds = campaign_seconds(10);
    const TempFolder folder;
    fmt::print("The queues of campaigns of {} s under --check-memory:\n", seconds);
    fmt::print("  {:<13} {:>7} {:>8} {:>7} {:>10}\n", "", "inputs", "reports", "places",
               "only ours");
    std::size_t own = 0;
    for (const Application& application : prepare_applications(folder, Choice::with_parsers))
        own += count_own_reports(application, seconds);
    fmt::print("  reports that Memcheck does not share: {}\n", own);
}

}  // namespace branchfuzz::testing
