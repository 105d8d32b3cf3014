/// What a grammar and --focus add to a campaign.
#include <sstream>

#include "engine/store/shelf.h"
#include "tests/bench/bench.h"

namespace branchfuzz::testing {
namespace {

void fuzz_into(const TempFolder& out, const BenchProgram& program, int seed, Words options) {
    options.insert(options.begin(), {"fuzz", "-j1", "-i", program.seeds, "-o", out.path(), "-s",
                                     std::to_string(seed)});
    run_or_throw(branchfuzz_command(options, program.command));
}

/// The campaign's runs when it first got there; else `limit`.
double runs_to_reach(const TempFolder& out, const std::string& place, double limit) {
    std::istringstream lines(
        run(branchfuzz_command({"cov", "-j1", "-i", out.path(), "--reaches", place})).out);
    for (std::string line; std::getline(lines, line);) {
        if (const auto runs = number_in_name(line, "execs"))
            limit = std::min(limit, static_cast<double>(*runs));
    }
    return limit;
}

}  // namespace

void bench_grammar() {
    const TempFolder scripts;
    scripts.write("seed.js",
                  "var a = [1, 2, 3];\nfunction f(x) { return x + 1; }\nprint(f(a.length), "
                  "'s'.concat('t'));\n");
    fmt::print("Edges after 10 s with a grammar, against those without:\n");
    for (const auto& [program, grammar] :
         {std::pair<BenchProgram, std::string>{{"mujs", {"mujs", "@@"}, scripts.path(), ""},
                                               "javascript"},
          {bench_programs().back(), "sql"}}) {
        const auto edges_with = [&each = program](const Words& options) {
            return [&each, options, seed = 0]() mutable {
                const TempFolder out;
                fuzz_into(out, each, ++seed, options);
                return std::stod(read_stats(out.path()).at("edges_found"));
            };
        };
        compare(
            program.name, "edges", 3,
            edges_with({"-V10", "--grammar", source_path("corpus/grammars/" + grammar + ".json")}),
            edges_with({"-V10"}));
    }
}

void bench_focus() {
    constexpr int kCampaigns = 9;
    constexpr int kRuns = 60'000;
    fmt::print("Runs until a place is reached, of {} at most, without --focus and with it:\n",
               kRuns);
    const std::vector<BenchProgram> programs = bench_programs();
    for (const auto& [program, place] : {std::pair{programs[1], "xmlParseNotationType"},
                                         {programs[0], "gmtime"},
                                         {programs[3], "sqlite3DeleteFrom"}}) {
        std::array<std::vector<double>, 2> runs;
        for (int seed = 1; seed <= kCampaigns; ++seed) {
            for (const bool focuses : {false, true}) {
                const TempFolder out;
                Words options{"-E", std::to_string(kRuns), "-t", "20", "--no-memory-checks"};
                if (focuses) options.insert(options.end(), {"--focus", place});
                fuzz_into(out, program, seed, options);
                runs[focuses ? 1 : 0].push_back(runs_to_reach(out, place, kRuns));
            }
        }
        const Spread plain = spread_of(runs[0]);
        const Spread focused = spread_of(runs[1]);
        fmt::print("  {} in {}: {} against {}: {:.1f} times\n", place, program.name, plain.text(0),
                   focused.text(0), plain.median / focused.median);
    }
}

}  // namespace branchfuzz::testing
