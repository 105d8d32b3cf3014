/// What a campaign spends its runs and its time on.
#include "tests/campaigns/made_target.h"

namespace branchfuzz::testing {
namespace {

using namespace std::chrono_literals;
using Economy = MadeTarget;

/// An edge for each of the letters `a` to `z` that the input has, and one for a `!` in it.
MadeRun letters(std::string_view input, Schedule /*schedule*/) {
    MadeRun made{{}, {0}};
    for (const char letter : std::string_view("abcdefghijklmnopqrstuvwxyz!")) {
        if (input.find(letter) != std::string_view::npos) made.edges.push_back(letter);
    }
    return made;
}

TEST_F(Economy, AFindWithANewEdgeKeepsOnlyWhatIsNew) {
    options_.seeds = list_inputs(folder_.write("seed", "abcdefghijklmnopqrstuvwxyz"));
    options_.run_limit = 20'000;
    options_.must_repeat = true;
    traced_ = letters;
    fuzz();
    const std::vector<InputFile> queue = saved("queue");
    ASSERT_EQ(queue.size(), 2U);
    EXPECT_THAT(read_text(queue[1].path), ::testing::HasSubstr("!"));
    EXPECT_LT(queue[1].size, 16U);
    EXPECT_EQ(stat("edges_found"), "28");
}

TEST_F(Economy, AnInputThatIsSlowWithFewBranchesGetsFewRuns) {
    folder_.write("seeds/quick", std::string(64, 'q'));
    folder_.write("seeds/quick too", std::string(64, 'r'));
    folder_.write("seeds/slow", std::string(64, 's'));
    options_.seeds = list_inputs(folder_ / "seeds");
    options_.run_limit = 20'000;
    std::array<int, 3> runs{};
    traced_ = [&](std::string_view input, Schedule) {
        MadeRun made{{.duration = 100us}, {0}};
        for (std::uint32_t kind = 0; kind < runs.size(); ++kind) {
            if (std::ranges::count(input, 'q' + kind) < 48) continue;
            ++runs[kind];
            made.edges = {1 + kind};
            if (kind == 2) made.outcome.duration = 10ms;
        }
        return made;
    };
    fuzz();
    EXPECT_GT(runs[2], 0);
    EXPECT_GT(runs[0], 10 * runs[2]);
}

TEST_F(Economy, HangsThatHaveHadTheirShareOfTimeWait) {
    options_.timeout = 100ms;
    options_.run_limit = 2000;
    std::uint32_t timeouts = 0;
    std::uint32_t examined = 0;
    traced_ = [&](std::string_view input, Schedule) {
        if (input.starts_with('a')) return MadeRun{{}, {0}};
        return MadeRun{{.kind = Outcome::Kind::timed_out}, {++timeouts % MadeTracer::kEdges}};
    };
    native_ = [&](std::string_view, Schedule) {
        ++examined;
        std::this_thread::sleep_for(options_.timeout);
        return MadeRun{{.kind = Outcome::Kind::timed_out}};
    };
    options_.must_repeat = true;
    fuzz();
    EXPECT_GT(timeouts, 100U);
    EXPECT_GE(saved("hangs").size(), 1U);
    EXPECT_LT(examined, timeouts / 2);
}

}  // namespace
}  // namespace branchfuzz::testing
