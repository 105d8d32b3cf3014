/// Planted bugs, each reached in five ways, must make one group each.
#include "tests/causes/fixture.h"

namespace branchfuzz::testing {
namespace {

class PlantedBugs : public Causes {
protected:
    void expect_one_group_each(std::string_view bugs, const std::string& program) {
        std::set<Words> expected;
        for (const char bug : bugs) {
            Words names;
            for (int way = 0; way < 5; ++way) {
                names.push_back(fmt::format("in/{}{}", bug, way));
                folder_.write(names.back(), planted_input(bug, way));
            }
            expected.insert(names);
        }
        std::set<Words> found;
        const Json triage = report({"triage", "-i", "in"}, {program, "@@"});
        for (const Json& group : triage["groups"]) found.insert(group["inputs"].get<Words>());
        EXPECT_EQ(found, expected) << program;
    }

    void compile(const Words& command) {
        const Finished finished = run(command, folder_.path());
        ASSERT_EQ(finished.status, 0) << finished.err;
    }
};

class PlantedBuilds : public PlantedBugs, public ::testing::WithParamInterface<const char*> {};

TEST_P(PlantedBuilds, EachBugInCIsOneGroup) {
    expect_one_group_each("abcdefghijklmnopqrsABCDEFGHIJKLMNO", planted(GetParam())[0]);
}

TEST_P(PlantedBuilds, EachFirstThrowIsOneGroup) {
    expect_one_group_each("abcdefghijklm",
                          test_program(std::string("planted_exceptions_") + GetParam()));
}

INSTANTIATE_TEST_SUITE_P(All, PlantedBuilds,
                         ::testing::Values("O0", "O2", "O0_static", "O2_static"),
                         [](const auto& each) { return each.param; });

TEST_F(PlantedBugs, EachPanicInRustIsOneGroup) {
    for (const Words& options :
         {Words{"-Copt-level=0", "-Cpanic=unwind"}, Words{"-Copt-level=0", "-Cpanic=abort"},
          Words{"-Copt-level=2", "-Cpanic=abort"},
          Words{"-Copt-level=2", "-Ctarget-feature=+crt-static"}}) {
        SCOPED_TRACE(options[0] + options[1]);
        compile({"rustc", "--edition=2021", "-Dwarnings", "-Cstrip=symbols", options[0], options[1],
                 cause_source("planted.rs")});
        expect_one_group_each("abcdefghi", "./planted");
        for (const auto& [bug, offset] : {std::pair{'a', 10}, {'i', 9}}) {
            const Json cause = cause_of(planted_input(bug), {"./planted", "@@"});
            EXPECT_EQ(cause["subject"], "index");
            EXPECT_THAT(cause["input_bytes"], ElementsAre(offset));
        }
    }
}

TEST_F(PlantedBugs, EachPanicInGoIsOneGroup) {
    for (const char* const options : {"-gcflags=", "-gcflags=-N -l"}) {
        SCOPED_TRACE(options);
        compile({"env", "GOCACHE=" + folder_ / "cache", "go", "build", "-ldflags=-s", options,
                 cause_source("planted.go")});
        expect_one_group_each("abcdefghi", "./planted");
    }
}

TEST_F(PlantedBugs, AnAssertionAndARecursionAreOneGroupEachHoweverTheyNest) {
    const auto chunk = [](char type, const std::string& payload) {
        return std::string{type, static_cast<char>(payload.size())} + payload;
    };
    const Words bugs{chunk('P', std::string(32, 'p')), chunk('I', {'g', 0, 1}), chunk('I', "p11"),
                     chunk('R', {4, 8})};
    for (std::size_t i = 0; i < bugs.size(); ++i) {
        const std::string deep = chunk('G', chunk('G', bugs[i]));
        folder_.write(fmt::format("in/{}-deep", i), "TAGF" + deep);
        folder_.write(fmt::format("in/{}-top", i), "TAGF" + bugs[i] + "....");
        folder_.write(fmt::format("in/{}-referred", i),
                      "TAGF" + chunk('R', {8, static_cast<char>(deep.size())}) + deep);
    }
    EXPECT_THAT(branchfuzz({"triage", "-i", "in"}, {build_path("harnesses/tagfile"), "@@"}).out,
                StartsWith("12 crashes in 4 groups"));
}

}  // namespace
}  // namespace branchfuzz::testing
