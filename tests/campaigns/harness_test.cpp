
#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Harness : public CommandLine {
protected:
    Finished fuzz_harness(const std::string& library, Words options) {
        options.insert(options.end(), {"--harness", library});
        return fuzz(options, {});
    }

    const std::string stateful_ = test_program("libstateful_harness.so");
};

class HarnessInEachMode : public Harness, public ::testing::WithParamInterface<Words> {};
INSTANTIATE_TEST_SUITE_P(Software, HarnessInEachMode,
                         ::testing::Values(Words{"soft", "snapshot"}, Words{"soft", "persistent"},
                                           Words{"soft", "fork"}, Words{"soft-pt", "snapshot"},
                                           Words{"soft-pt", "persistent"}));

TEST_P(HarnessInEachMode, IsInitializedOnceAndItsInputEndsAtAGuardPage) {
    for (const char* content : {"x", "past the end", "y"}) seed(content, content);
    const Finished finished =
        fuzz_harness(stateful_, {"--tracer", GetParam()[0], "--mode", GetParam()[1], "-E", "0"});
    EXPECT_THAT(finished.err, HasSubstr("in " + GetParam()[1] + " mode"));
    EXPECT_THAT(contents("crashes"), ElementsAre("past the end"));
    EXPECT_THAT(contents("queue"), ElementsAre("x", "y"));
}

TEST_F(Harness, ACrashThatNeedsEarlierInputsIsSavedWithThemAndReplays) {
    for (const char* content : {"1", "2 arms", "3", "4 fires"})
        seed(content, content[1] != 0 ? content + 2 : content);
    const Finished finished = fuzz_harness(stateful_, {"--mode", "persistent", "-E", "0"});
    ASSERT_THAT(contents("crashes"), ElementsAre(read_text(source_path("tests/formats/inputs-1"))))
        << finished.err;
    EXPECT_EQ(run(branchfuzz_command({"replay", "-i", saved("crashes").at(0)})).status, 1);
}

TEST_F(Harness, ASnapshotKeepsNoStateBetweenInputs) {
    for (const char* content : {"arms", "fires"}) seed(content, content);
    fuzz_harness(stateful_, {"-E", "0"});
    EXPECT_THAT(contents("queue"), ElementsAre("arms", "fires"));
}

TEST_F(Harness, ItsOwnMutatorIsUsedAndStartedAgainWhenItCrashes) {
    seed("start", "start");
    const Finished finished =
        fuzz_harness(test_program("libmutating_harness.so"), {"-E", "300000", "--stop-on-crash"});
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_THAT(finished.err, HasSubstr("crashed or hung, and is started again"));
}

TEST_F(Harness, GuardHeapMakesOverrunsAndUseAfterFreeCrashInFuzzingAndInReplay) {
    for (const char* content : {"overrun", "use after free", "x"}) seed(content, content);
    fuzz_harness(stateful_, {"-E", "0"});
    EXPECT_THAT(contents("crashes"), IsEmpty());
    fs::remove_all(folder_ / "out");
    const Finished finished = fuzz_harness(stateful_, {"-E", "0", "--guard-heap"});
    ASSERT_THAT(contents("crashes"), ElementsAre("overrun", "use after free")) << finished.err;
    const Finished replayed = run(branchfuzz_command({"replay", "-i", saved("crashes").at(0)}));
    EXPECT_THAT(replayed.out, HasSubstr("libstateful_harness.so+0x"));
}

TEST_F(Harness, ThoseForDebiansLibrariesFindNewEdgesThere) {
    for (const auto& [name, seeds] :
         {std::pair{"libpng", "png"}, {"zlib", "zlib"}, {"libxml2", "xml"}}) {
        fs::remove_all(folder_ / "out");
        fs::remove_all(folder_ / "in");
        fs::copy(source_path("corpus") / seeds, folder_ / "in");
        const Finished finished = fuzz_harness(
            build_path("harnesses") / (name + std::string("-harness.so")), {"-E", "3000"});
        EXPECT_THAT(finished.err, HasSubstr("in snapshot mode"));
        EXPECT_GT(stat("corpus_found"), 20) << name;
        EXPECT_EQ(stat("stability"), 100) << name;
    }
}

TEST_F(Harness, WhatIsNoHarnessIsNamed) {
    seed("x", "x");
    EXPECT_THAT(fuzz_harness(puppet_, {}).err, HasSubstr("is a program, not a library"));
    EXPECT_THAT(fuzz_harness(source_path("corpus/elf/library.elf"), {}).err,
                HasSubstr("without LLVMFuzzerTestOneInput"));
    EXPECT_THAT(fuzz({"--mode", "persistent"}, {puppet_}).err,
                HasSubstr("Name one with --harness"));
    EXPECT_THAT(fuzz({"--guard-heap"}, {test_program("planted_bugs_static")}).err,
                HasSubstr("linked statically"));
}

class Puzzle : public CommandLine, public ::testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Each, Puzzle,
                         ::testing::Values("big_endian", "chain", "checksum", "decimal",
                                           "far_fields", "jump_table", "little_endian", "look_up",
                                           "nested_crcs", "nested_lengths", "nested_own_sums",
                                           "strings", "switches", "typed_tags"),
                         [](const auto& each) { return each.param; });

TEST_P(Puzzle, IsSolvedWithinItsRuns) {
    const std::string source = read_text(source_path("tests/puzzles/" + GetParam() + ".c"));
    const std::size_t start = source.find(": ") + 2;
    const std::string own_seed = run({test_program(GetParam()), "seed"}).out;
    seed("first", own_seed.empty() ? std::string(1, '\0') : own_seed);
    const Finished finished =
        fuzz({"-E", source.substr(start, source.find('\n') - start), "--stop-on-crash"},
             {test_program(GetParam())});
    EXPECT_EQ(finished.status, 1) << finished.err;
}

}  // namespace
}  // namespace branchfuzz::testing
