/// Memory errors in campaigns, reports and records.
#include <nlohmann/json.hpp>

#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

class MemoryFindings : public CommandLine {
protected:
    Finished verb(const Words& options, const Words& target = {}) {
        return run(branchfuzz_command(options, target), folder_.path());
    }

    /// A campaign checks only what its share of the time allows, and leaves the rest to a resume.
    void check_rest_of_queue() {
        for (int i = 0; i < 20 && stat("corpus_checked") < stat("corpus_count"); ++i)
            ASSERT_EQ(verb({"fuzz", "-i", "-", "-o", "out", "-j", "1", "-E", "0"}).status, 0);
    }

    const Words careless_{test_program("careless"), "@@"};
};

TEST_F(MemoryFindings, ADefaultCampaignFindsSilentErrorsButNoUninitialisedBytes) {
    for (const char* text : {"plain", "Over", "Freed", "Unset"}) seed(text, text);
    ASSERT_EQ(fuzz({"-E", "4", "--stop-on-crash"}, careless_).status, 0);
    check_rest_of_queue();
    EXPECT_THAT(contents("memory-errors"), UnorderedElementsAre("Over", "Freed"));
    EXPECT_THAT(saved("crashes"), IsEmpty());
    EXPECT_EQ(stat("saved_crashes"), 0);
    EXPECT_EQ(stat("saved_mem_errors"), 2);
    EXPECT_EQ(stat("corpus_checked"), 4);
}

TEST_F(MemoryFindings, AResumeChecksWhatWasLeftAndSavesNothingTwice) {
    seed("a", "Over");
    ASSERT_EQ(fuzz({"-E", "1", "--no-memory-checks"}, careless_).status, 0);
    EXPECT_THAT(saved("memory-errors"), IsEmpty());
    for (int round = 0; round < 2; ++round) {
        ASSERT_EQ(verb({"fuzz", "-i", "-", "-o", "out", "-j", "1", "-E", "1"}).status, 0);
        EXPECT_THAT(contents("memory-errors"), ElementsAre("Over"));
    }
}

TEST_F(MemoryFindings, ACheckedCampaignFindsEachKindOnceAndCallsOnlyACrashACrash) {
    seed("a", "plain");
    ASSERT_EQ(fuzz({"-E", "20000", "--check-memory"}, careless_).status, 0);
    EXPECT_THAT(contents("memory-errors"),
                UnorderedElementsAre(StartsWith("O"), StartsWith("F"), StartsWith("U")));
    EXPECT_THAT(contents("crashes"), ElementsAre(StartsWith("D")));
    EXPECT_THAT(verb({"triage", "-i", "out"}).out,
                AllOf(HasSubstr("4 groups"), HasSubstr("double free"), HasSubstr("uninitialised")));
}

TEST_F(MemoryFindings, WhatEveryRunDoesHidesNoOtherError) {
    for (const char* text : {"a", "b"}) seed(text, text);
    for (const Words& options : {Words{"-E", "4"}, Words{"-E", "4", "--check-addresses"}}) {
        fs::remove_all(folder_ / "out");
        ASSERT_EQ(fuzz(options, {test_program("careless"), "@@", "always"}).status, 0);
        EXPECT_EQ(saved("memory-errors").size(), 1U);
        ASSERT_EQ(
            verb({"fuzz", "-i", "-", "-o", "out", "-j", "1", "-s", "1", "-E", "20000"}).status, 0);
        if (options.back() != "--check-addresses") check_rest_of_queue();
        EXPECT_THAT(verb({"triage", "-i", "out"}).out,
                    AllOf(HasSubstr("use after free"), HasSubstr("offset 10 of a block")));
    }
}

TEST_F(MemoryFindings, AReportHasTheBlockAndThreeStacksAlsoFromItsRecord) {
    folder_.write("input", "F");
    const auto is_whole =
        AllOf(HasSubstr("use after free at careless+"),
              HasSubstr("a read of 1 byte at offset 3 of a freed block of 10 bytes"),
              ContainsRegex("Call stack[^#]*#0 [^ ]* use_name"),
              ContainsRegex("freed by[^#]*#0 [^ ]* drop_name"),
              ContainsRegex("allocated by[^#]*#0 [^ ]* make_name"));
    const Finished direct = verb({"replay", "-i", "input", "--check-memory"}, careless_);
    EXPECT_THAT(direct.out, is_whole);
    verb({"replay", "-i", "input", "--check-memory", "--format", "record", "-o", "record"},
         careless_);
    EXPECT_THAT(verb({"replay", "-i", "record"}).out, is_whole);
    EXPECT_THAT(verb({"replay", "-i", source_path("tests/formats/crash-5.record")}).out, is_whole);
}

TEST_F(MemoryFindings, AreMinimisedAndExported) {
    seed("a", "Over the end of a block");
    ASSERT_EQ(fuzz({"-E", "1"}, careless_).status, 0);
    ASSERT_EQ(saved("memory-errors").size(), 1U);
    EXPECT_EQ(verb({"tmin", "-i", saved("memory-errors")[0], "-o", "small"}).status, 0);
    EXPECT_EQ(read_text(folder_ / "small"), "O");

    const auto sarif =
        nlohmann::json::parse(verb({"triage", "-i", "out", "--format", "sarif"}).out);
    const auto& result = sarif["runs"][0]["results"][0];
    EXPECT_THAT(result["message"]["text"].get<std::string>(), HasSubstr("offset 10 of a block"));
    EXPECT_THAT(result["stacks"].dump(), AllOf(HasSubstr("use_name"), HasSubstr("make_name")));
    const auto json = nlohmann::json::parse(verb({"triage", "-i", "out", "--format", "json"}).out);
    EXPECT_THAT(json["groups"][0].dump(),
                AllOf(HasSubstr("heap overflow"), HasSubstr("make_name")));
}

TEST_F(MemoryFindings, CoverageIsTheSameUnderTheChecker) {
    for (const char* text : {"plain", "Over", "Unset"}) seed(text, text);
    const auto edges = [&](Words options) {
        options.insert(options.end(), {"--format", "edges"});
        return cov(options, careless_).out;
    };
    EXPECT_THAT(edges({}), HasSubstr("careless+"));
    EXPECT_EQ(edges({"--check-memory"}), edges({}));
    EXPECT_THAT(verb({"cmin", "-i", "in", "-o", "few", "--check-memory"}, careless_).out,
                HasSubstr("kept 3"));
}

TEST_F(MemoryFindings, AnUnknownAllocatorIsNamedAndTheCampaignGoesOn) {
    seed("a", "a");
    const Words program{test_program("own_malloc")};
    const Finished unasked = fuzz({"-E", "100"}, program);
    EXPECT_EQ(unasked.status, 0);
    EXPECT_THAT(unasked.err, HasSubstr("not checked for memory errors: own_malloc has a malloc"));
    EXPECT_THAT(verb({"replay", "-i", "in/a", "--check-memory"}, program).err,
                HasSubstr("is not checked, because own_malloc has a malloc of its own"));
}

TEST_F(MemoryFindings, OptionsThatCannotGoTogetherAreRefused) {
    seed("a", "a");
    for (const Words& other : {Words{"--guard-heap"}, Words{"--tracer", "pt"}}) {
        Words options{"replay", "-i", "in/a", "--check-memory"};
        options.insert(options.end(), other.begin(), other.end());
        const Finished refused = verb(options, careless_);
        EXPECT_EQ(refused.status, 2);
        EXPECT_THAT(refused.err, HasSubstr(other.front()));
    }
}

}  // namespace
}  // namespace branchfuzz::testing
