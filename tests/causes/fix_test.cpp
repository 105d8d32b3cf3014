/// Findings across builds, and across the rules that group them.
#include "engine/store/input_files.h"
#include "tests/causes/fixture.h"

namespace branchfuzz::testing {
namespace {

class Fixes : public Causes {
protected:
    void install(const std::string& build) {
        fs::remove(folder_ / "program");
        fs::copy_file(test_program("patched_" + build), folder_ / "program");
    }

    void seed(std::string_view bugs) {
        for (const char bug : bugs) folder_.write(std::string("in/") + bug, std::string{bug, '0'});
    }

    Finished fuzz(Words options = {"-i", "in", "-E", "0"}) {
        options.insert(options.begin(), {"fuzz", "-o", "out", "-j", "1", "-s", "1"});
        return branchfuzz(options, program_);
    }

    /// By the first byte of each input.
    std::map<char, std::string> by_bug(const Json& list, const char* key) {
        std::map<char, std::string> values;
        for (const Json& each : list)
            EXPECT_TRUE(
                values
                    .emplace(read_text(folder_.path() / each["input"].get<std::string>())[0],
                             each[key])
                    .second)
                << each;
        return values;
    }

    Words names_in(const std::string& shelf) {
        Words names;
        for (const InputFile& file : list_inputs(folder_ / ("out/default/" + shelf)))
            names.push_back(file.path.filename());
        return names;
    }

    const Words program_{"./program"};
    const std::map<char, std::string> fates_{
        {'s', "still there"}, {'a', "still there"}, {'f', "fixed"},  {'c', "changed"},
        {'h', "changed"},     {'n', "new"},         {'t', "changed"}};
};

TEST_F(Fixes, AReportsGroupsAreKnownAgainThoughEveryAddressHasMoved) {
    seed("sfchat");
    folder_.write("later/n", "n0");
    for (const std::string kind : {"", "named_"}) {
        install(kind + "1");
        ASSERT_EQ(branchfuzz({"triage", "-i", "in", "--format", "json", "-o", "old.json"}, program_)
                      .status,
                  0);
        install(kind + "2");
        const Json now =
            report({"triage", "--baseline", "old.json", "-i", "later", "-t", "200"}, program_);
        EXPECT_EQ(by_bug(now["baseline"], "status"), fates_) << kind;
        for (const Json& change : now["baseline"])
            EXPECT_NE(change.value("key", "none"), change.value("old_key", ""));
    }
}

TEST_F(Fixes, ACampaignIsABaselineToo) {
    seed("sfchatmx");
    install("1");
    fuzz();
    install("2");
    folder_.write("later/n", "n0");
    std::map<char, std::string> expected = fates_;
    expected['m'] = "fixed";
    EXPECT_EQ(
        by_bug(report({"triage", "--baseline", "out", "-i", "later", "-t", "200"})["baseline"],
               "status"),
        expected);
    EXPECT_THAT(branchfuzz({"triage", "--baseline", "out", "-t", "200"}).out,
                HasSubstr("Against the baseline: 2 fixed, 2 still there, 3 changed"));
    EXPECT_THAT(branchfuzz({"triage", "--baseline", "out", "-t", "200", "--format", "sarif"}).out,
                HasSubstr("now the program hangs"));
}

TEST_F(Fixes, FailOnSetsTheStatus) {
    const auto statuses = [&](const std::string& bugs) {
        fs::remove_all(folder_ / "in");
        seed(bugs);
        install("1");
        branchfuzz({"triage", "-i", "in", "--format", "json", "-o", "old.json"}, program_);
        install("2");
        if (bugs == "fa") fs::remove(folder_ / "in/f");
        std::string all;
        for (const char* const which : {"any", "new"})
            all += std::to_string(
                branchfuzz({"triage", "--baseline", "old.json", "--fail-on", which, "-t", "200"},
                           program_)
                    .status);
        return all;
    };
    EXPECT_EQ(statuses("f"), "00");
    EXPECT_EQ(statuses("fs"), "10");
    EXPECT_EQ(statuses("c"), "11");
    EXPECT_EQ(statuses("h"), "11");
    EXPECT_EQ(statuses("fa"), "11") << "an input that is gone shows no fix";
    EXPECT_EQ(branchfuzz({"triage", "-i", "in", "--fail-on", "any"}, program_).status, 1);
    EXPECT_EQ(branchfuzz({"triage", "-i", "in", "--fail-on", "all"}, program_).status, 2);
}

TEST_F(Fixes, AProgramThatIgnoresItsInputHasFixedNothing) {
    seed("f");
    install("1");
    branchfuzz({"triage", "-i", "in", "--format", "json", "-o", "old.json"}, program_);
    EXPECT_EQ(report({"triage", "--baseline", "old.json"}, {"true"})["baseline"][0]["status"],
              "not checked");
}

TEST_F(Fixes, StatusListsABugOnceAcrossBuildsAndMarksTheFixedOnes) {
    seed("sfhamx");
    install("1");
    fuzz();
    const Words crashes = names_in("crashes");
    install("2");
    fuzz({"-i", "in", "-E", "0", "-t", "200"});
    EXPECT_EQ(names_in("crashes"), crashes);
    EXPECT_EQ(by_bug(report({"status", "out"})["crash_groups"], "state"),
              (std::map<char, std::string>{
                  {'s', "open"}, {'a', "open"}, {'f', "fixed"}, {'m', "fixed"}, {'h', "changed"}}));
    EXPECT_THAT(branchfuzz({"status", "out"}).out, HasSubstr("division by zero (fixed)"));

    install("1");
    fuzz({"-i", "-", "-E", "0"});
    EXPECT_EQ(names_in("crashes"), crashes);
    EXPECT_THAT(branchfuzz({"status", "out"}).out, Not(HasSubstr("(fixed)")));
}

TEST_F(Fixes, ReplayFailsForAFindingThatNowHangs) {
    seed("hx");
    install("1");
    fuzz();
    install("2");
    const Finished finding =
        branchfuzz({"replay", "-i", "out/default/records/crashes-000000.record", "-t", "100"});
    EXPECT_EQ(finding.status, 1);
    EXPECT_THAT(finding.err, AllOf(HasSubstr("now hangs"), Not(HasSubstr("no longer crashes"))));
    EXPECT_EQ(branchfuzz({"replay", "-i", "in/h", "-t", "100"}, program_).status, 0);
}

TEST_F(Fixes, AResumedStopOnCrashNamesTheCrash) {
    seed("sx");
    install("1");
    fuzz();
    const Finished resumed = fuzz({"-i", "-", "--stop-on-crash", "-E", "200000", "--seed", "2"});
    EXPECT_EQ(resumed.status, 1);
    EXPECT_THAT(resumed.err, ContainsRegex("--stop-on-crash stops at SIG[^\n]*crashes/id:"));
}

TEST_F(Fixes, UpToTenOtherCallStacksOfAGroupAreKept) {
    seed("x");
    for (int caller = 0; caller < 24; ++caller)
        folder_.write(fmt::format("in/s{:02}", caller),
                      std::string{'s', static_cast<char>(caller / 2 + (caller % 2 * 12))});
    install("1");
    fuzz();
    fuzz();
    EXPECT_EQ(names_in("crashes").size(), 1);
    std::set<int> callers{0};
    for (const std::string& name : names_in("variants"))
        EXPECT_TRUE(
            callers.insert(read_text(folder_ / ("out/default/variants/" + name))[1] % 12).second);
    EXPECT_EQ(callers.size(), 11);
    install("2");
    fuzz();
    EXPECT_EQ(names_in("variants").size(), 10);
}

TEST_F(Fixes, FindingsThatOtherRulesHaveKeyedAreRegroupedAndLeftAsTheyAre) {
    seed("sax");
    install("1");
    fuzz();
    fs::remove(folder_ / "out/default/groups.json");
    fs::remove_all(folder_ / "out/default/crashes");
    fs::remove_all(folder_ / "out/default/records");
    folder_.write("out/default/crashes/id:000000,sig:06,at:program+0x1,key:0000000000000001", "a0");
    folder_.write("out/default/crashes/id:000001,sig:06,at:program+0x1,key:0000000000000002", "a1");
    folder_.write("out/default/crashes/id:000002,sig:11,at:program+0x2,key:0000000000000003", "s0");
    const Words crashes = names_in("crashes");
    fuzz();
    EXPECT_EQ(names_in("crashes"), crashes);
    EXPECT_EQ(report({"status", "out"})["crash_groups"].size(), 2);
}

}  // namespace
}  // namespace branchfuzz::testing
