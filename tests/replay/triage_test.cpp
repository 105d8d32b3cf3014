#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <random>

#include "tests/replay/fixture.h"

namespace branchfuzz::testing {
namespace {

using Json = nlohmann::json;

class Triaging : public InFolder {
protected:
    /// Gives each bug inputs that reach it in many ways, and smash the stack with varying bytes.
    void plant(std::string_view bugs) {
        std::mt19937 random(1);
        for (const char bug : bugs) {
            for (int i = 0; i < kInputsForEach; ++i) {
                std::string input(33 + (random() % 80), bug);
                for (std::size_t at = 1; at < input.size(); ++at) {
                    // Some hold addresses that a CPU could have.
                    const bool is_high_byte = i % 3 == 0 && at > 3 && (at - 3) % 8 >= 5;
                    input[at] = static_cast<char>(is_high_byte ? 0 : random());
                }
                // An abort's group is its last three call sites, so those are kept the same.
                if (bug == 'a') input[2] = static_cast<char>(3 * i);
                folder_.write(fmt::format("crashes/{}{}", bug, i), input);
            }
        }
    }

    Json triage(const std::string& format, const std::string& program = "bug_zoo") {
        const Finished finished =
            branchfuzz({"triage", "-i", "crashes", "--format", format}, {test_program(program)});
        EXPECT_EQ(finished.status, 0) << finished.err;
        return Json::parse(finished.out);
    }

    void expect_one_group_each(const std::string& bugs, const std::string& program) {
        plant(bugs);
        const Json report = triage("json", program);
        EXPECT_EQ(report["groups"].size(), bugs.size()) << report["groups"].dump(1);
        for (const Json& group : report["groups"]) {
            std::set<char> found;
            for (const std::string path : group["inputs"])
                found.insert(path.at(path.find('/') + 1));
            EXPECT_EQ(found.size(), 1) << group;
            EXPECT_EQ(group["count"], kInputsForEach) << group;
        }
    }

    std::string tmin(const std::string& input) {
        folder_.write("input", input);
        const Finished finished = branchfuzz({"tmin", "-i", "input", "-o", "short"}, zoo_);
        EXPECT_EQ(finished.status, 0) << finished.err;
        return read_text(folder_ / "short");
    }

    static constexpr int kInputsForEach = 12;
};

TEST_F(Triaging, SeventeenBugsGiveOneGroupEach) {
    expect_one_group_each("wrpmzdhbasknjotcg", "bug_zoo");
}

TEST_F(Triaging, SoTheyDoWithNoPlt) {
    expect_one_group_each("mzhbaskj", "bug_zoo_no_plt");
}

TEST_F(Triaging, SoTheyDoInAStaticProgram) {
    expect_one_group_each("hbasknjo", "bug_zoo_static");
}

TEST_F(Triaging, AGroupNamesItsSmallestInputAndOthersAreListedApart) {
    folder_.write("crashes/long", "d00" + filler_);
    folder_.write("crashes/short \x1b[31m\xff", "d");
    folder_.write("crashes/README.txt", "what AFL++ leaves");
    folder_.write("crashes/fine", "fine");
    const Json report = triage("json");
    ASSERT_EQ(report["groups"].size(), 1);
    const Json& group = report["groups"][0];
    EXPECT_EQ(group["signal"], "SIGFPE");
    EXPECT_THAT(group["location"], StartsWith("bug_zoo+0x"));
    EXPECT_EQ(group["smallest"]["size"], 1);
    EXPECT_EQ(group["reproduced"], (Json{{"crashes", 10}, {"runs", 10}}));
    EXPECT_EQ(report["not_crashing"].size(), 1);
    EXPECT_THAT(
        branchfuzz({"triage", "-i", "crashes"}, zoo_).out,
        AllOf(StartsWith("2 crashes in 1 group\n"), HasSubstr(R"(short \x1b[31m\xff (1 byte))"),
              HasSubstr("crashes/fine: the program exited")));
}

TEST_F(Triaging, ACampaignNeedsNoProgram) {
    for (const char* seed : {"fine", "w", "d"}) folder_.write(std::string("in/") + seed, seed);
    ASSERT_EQ(branchfuzz({"fuzz", "-i", "in", "-o", "out", "-E", "0"}, zoo_).status, 0);
    for (const char* path : {"out", "out/default/crashes", "out/default/records"})
        EXPECT_THAT(branchfuzz({"triage", "-i", path}).out, StartsWith("2 crashes in 2 groups"));
}

TEST_F(Triaging, SarifHasARuleAPlaceAndAFingerprint) {
    folder_.write("crashes/one", "");
    const Json run = triage("sarif", "named_bugs")["runs"][0];
    const Json& result = run["results"][0];
    EXPECT_EQ(result["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], 13);
    EXPECT_EQ(result["partialFingerprints"].size(), 1);
    EXPECT_EQ(result["stacks"][0]["frames"].size(), 3);
}

TEST_F(Triaging, TminNeverTurnsOneBugIntoAnother) {
    // Under 12 bytes it is a fault, and without the mark no crash.
    const std::string shorter = tmin("233" + filler_ + "!" + filler_);
    EXPECT_EQ(shorter.size(), 12);
    EXPECT_THAT(replay(shorter).out, StartsWith("abort"));
    // A prefix of this one is another abort behind the same helper.
    EXPECT_EQ(tmin("bh00h00" + filler_), "b0");
}

TEST_F(Triaging, TminCutsAFieldWithItsLength) {
    folder_.write("input", std::string("TAGFI\x2ag\0", 8) + filler_);
    branchfuzz({"tmin", "-i", "input", "-o", "short"}, {build_path("harnesses/tagfile")});
    EXPECT_EQ(read_text(folder_ / "short"), std::string("TAGFI\x03g\0"
                                                        "0",
                                                        9));
}

TEST_F(Triaging, TminKeepsTheEdgesOfAnInputThatDoesNotCrash) {
    const auto edges_of = [&](const std::string& file) {
        Words edges = lines_of(branchfuzz({"cov", "-i", file, "--format", "edges"}, zoo_).out);
        for (std::string& edge : edges) edge.erase(edge.rfind(' '));
        return edges;
    };
    EXPECT_EQ(tmin("x\x05\x04" + filler_).size(), 3);
    EXPECT_EQ(edges_of("short"), edges_of("input"));
}

}  // namespace
}  // namespace branchfuzz::testing
