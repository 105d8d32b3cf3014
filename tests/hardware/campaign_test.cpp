#include <gmock/gmock.h>

#include "tests/support/process.h"

namespace branchfuzz::testing {
namespace {

class SimulatedCampaign : public ::testing::TestWithParam<std::tuple<std::string, bool>> {
protected:
    static Finished run_verb(Words words, const std::string& tracer,
                             const Words& target = {"--", build_path("harnesses/tagfile"), "@@"}) {
        words.insert(words.begin(), build_path("tests/branchfuzz-simulated"));
        if (std::get<1>(GetParam())) words.insert(words.begin(), {"env", "BRANCHFUZZ_FAULTS=1"});
        words.insert(words.end(), {"-j1", "--tracer", tracer});
        words.insert(words.end(), target.begin(), target.end());
        return run(words);
    }
};

TEST_P(SimulatedCampaign, FindsTheDemosBugAndKeepsInputsWithTheEdgesOfSoft) {
    const std::string tracer = std::get<0>(GetParam());
    const TempFolder out;
    const Finished fuzzed = run_verb({"fuzz", "-i", source_path("corpus/tagfile"), "-o", out.path(),
                                      "-s", "1", "-E", "600", "--mode", "snapshot"},
                                     tracer);
    ASSERT_EQ(fuzzed.status, 0) << fuzzed.err;
    EXPECT_THAT(fuzzed.err, ::testing::HasSubstr("under the tracer " + tracer));
    EXPECT_THAT(fuzzed.err, ::testing::HasSubstr("in snapshot mode"));
    EXPECT_GE(std::stoi(read_stats(out.path()).at("saved_crashes")), 1);
    EXPECT_GE(std::stoi(read_stats(out.path()).at("corpus_count")), 8);

    const Words cov{"cov", "-i", out / "default/queue", "--format", "edges"};
    const std::string edges = run_verb(cov, tracer).out;
    EXPECT_GT(std::ranges::count(edges, '\n'), 30);
    EXPECT_EQ(edges, run_verb(cov, "soft").out);
}

TEST_P(SimulatedCampaign, CallsAHarnessAgainAndAgain) {
    const TempFolder folder;
    for (const char* content : {"x", "past the end", "y"})
        folder.write(std::string("in/") + content, content);
    const Finished fuzzed =
        run_verb({"fuzz", "-i", folder / "in", "-o", folder / "out", "-s", "1", "-E", "30",
                  "--mode", "persistent"},
                 std::get<0>(GetParam()), {"--harness", test_program("libstateful_harness.so")});
    ASSERT_EQ(fuzzed.status, 0) << fuzzed.err;
    EXPECT_THAT(fuzzed.err, ::testing::HasSubstr("in persistent mode"));
    EXPECT_THAT(fuzzed.err, ::testing::HasSubstr("crash: SIGSEGV at libstateful_harness.so+"));
    EXPECT_GT(std::stoi(read_stats(folder / "out").at("edges_found")), 3);
}

INSTANTIATE_TEST_SUITE_P(Hardware, SimulatedCampaign,
                         ::testing::Combine(::testing::Values("pt", "bts"), ::testing::Bool()),
                         [](const auto& each) {
                             return std::get<0>(each.param) +
                                    (std::get<1>(each.param) ? "_with_faults" : "");
                         });

}  // namespace
}  // namespace branchfuzz::testing
