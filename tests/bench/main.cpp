/// branchfuzz-bench [NAME...]: the figures in docs/benchmarks.md.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <thread>

#include "tests/bench/bench.h"
#include "tracer/base/cores.h"

namespace branchfuzz::testing {

std::vector<BenchProgram> bench_programs() {
    const fs::path corpus = source_path("corpus");
    return {{"readelf", {"readelf", "-a", "@@"}, corpus / "elf", "library.elf"},
            {"xmllint", {"xmllint", "--nonet", "--noout", "@@"}, corpus / "xml", "catalogue.xml"},
            {"djpeg", {"djpeg", "@@"}, corpus / "jpeg", "baseline.jpg"},
            {"sqlite3", {"sqlite3", "-safe", ":memory:"}, corpus / "sql", "table.sql"}};
}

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
                        source_path("corpus/png"),
                        "colour.png"});
    return programs;
}

int campaign_seconds(int usual) {
    const char* const given = std::getenv("BRANCHFUZZ_SECONDS");
    return given != nullptr ? std::stoi(given) : usual;
}

double campaign_speed(const fs::path& seeds, const Words& target, int seconds) {
    const TempFolder out("/dev/shm");
    Words words{"fuzz", "-j1", "-s1", "-i", seeds, "-o", out.path(), "-V", std::to_string(seconds)};
    words.insert(words.end(), target.begin(), target.end());
    run_or_throw(branchfuzz_command(words));
    return std::stod(read_stats(out.path()).at("execs_per_sec"));
}

double seconds_of(const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void on_one_core(const std::function<void(int)>& work) {
    const int core = CoreClaims().choose(1).front();
    std::exception_ptr failure;
    std::thread([&] {
        try {
            pin_thread(core);
            work(core);
        } catch (...) {
            failure = std::current_exception();
        }
    }).join();
    if (failure) std::rethrow_exception(failure);
}

std::string Spread::text(int decimals) const {
    return fmt::format("{1:.{0}f} ({2:.{0}f} to {3:.{0}f})", decimals, median, least, most);
}

Spread spread_of(std::vector<double> values) {
    std::ranges::sort(values);
    const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
    return {median, values.front(), values.back()};
}

double geometric_mean(const std::vector<double>& values) {
    double sum = 0;
    for (const double value : values) sum += std::log(value);
    return std::exp(sum / static_cast<double>(values.size()));
}

double compare(const std::string& title, const std::string& unit, int rounds,
               const std::function<double()>& ours, const std::function<double()>& baseline) {
    std::vector<double> our_values;
    std::vector<double> baseline_values;
    std::vector<double> ratios;
    for (int round = 0; round < rounds; ++round) {
        our_values.push_back(ours());
        baseline_values.push_back(baseline());
        ratios.push_back(our_values.back() / baseline_values.back());
    }
    const Spread ratio = spread_of(ratios);
    fmt::print("  {:<18} {:>8.0f} against {:>8.0f} {}: {} times\n", title,
               spread_of(our_values).median, spread_of(baseline_values).median, unit,
               ratio.text(2));
    return ratio.median;
}

}  // namespace branchfuzz::testing

int main(int argc, char** argv) try {
    using namespace branchfuzz::testing;
    const std::vector<std::pair<std::string, void (*)()>> benchmarks{
        {"fork", bench_fork},
        {"native", bench_native},
        {"translation", bench_translation},
        {"engine", bench_engine},
        {"scaling", bench_scaling},
        {"memory", bench_memory},
        {"long", bench_long},
        {"resume", bench_resume},
        {"snapshots", bench_snapshots},
        {"peers", bench_peers},
        {"coverage", bench_coverage},
        {"source-race", bench_source_race},
        {"grammar", bench_grammar},
        {"focus", bench_focus},
        {"function", bench_function},
        {"checks", bench_checks},
        {"default-checks", bench_default_checks},
        {"false-reports", bench_false_reports},
        {"servers", bench_servers},
        {"second-snapshot", bench_second_snapshot},
        {"decoding", bench_decoding},
        {"recordings", bench_recordings},
        {"corpus", bench_corpus},
        {"second-question", bench_second_question},
        {"blockers", bench_blockers},
        {"page", bench_page},
        {"cmin", bench_cmin},
        {"replay", bench_replay},
        {"cause", bench_cause},
        {"triage", bench_triage},
        {"windows", bench_windows},
        {"windows-loop", bench_windows_loop},
        {"windows-libraries", bench_windows_libraries},
        {"applications", bench_applications},
        {"application-snapshots", bench_application_snapshots}};
    setvbuf(stdout, nullptr, _IOLBF, 0);
    const Words wanted(argv + 1, argv + argc);
    bool any = false;
    for (const auto& [name, benchmark] : benchmarks) {
        if (!wanted.empty() && std::ranges::count(wanted, name) == 0) continue;
        benchmark();
        any = true;
    }
    if (!any) std::fputs("error: name a heading of docs/benchmarks.md.\n", stderr);
    return any ? 0 : 2;
} catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
}
