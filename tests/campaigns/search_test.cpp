/// --grammar, --mutator and --focus, and what a campaign keeps of its search.
#include <nlohmann/json.hpp>

#include "engine/store/shelf.h"
#include "tests/campaigns/fixture.h"

namespace branchfuzz::testing {
namespace {

using ::testing::AllOf;

class Search : public CommandLine {
protected:
    Search() { seed("first", "0123456789abcdef"); }

    Finished command(const Words& words) { return run(branchfuzz_command(words), folder_.path()); }
    Finished fuzz_with(const Words& variables, const Words& options,
                       const char* program = "sealed_word") {
        Words words = fuzz_command(options, {test_program(program)});
        words.insert(words.begin(), variables.begin(), variables.end());
        words.insert(words.begin(), "env");
        return run(words, folder_.path());
    }
    /// The calls that the library logs in a short campaign of its own.
    std::string calls_with(const std::string& way, const std::string& variable = "NONE=") {
        const fs::path log = folder_.write("log", "");
        fuzz_with({"AFL_CUSTOM_MUTATOR_ONLY=1", variable},
                  {"--mutator", mutator_, "-E", "3000", "--env", "WAY=" + way, "--env",
                   "LOG=" + log.native(), "--allow-write", log},
                  "maze");
        return read_text(log);
    }
    std::string stats(const std::string& key) { return read_stats(folder_ / "out").at(key); }
    nlohmann::json status() {
        return nlohmann::json::parse(
            command({"status", "--format", "json", "out"}).out)["instances"][0];
    }

    const std::string mutator_ = test_program("libafl_mutator.so");
    const Words sealed_{test_program("sealed_word")};
    const Words maze_{test_program("maze")};
};

TEST_F(Search, ALibraryMutatesAndSealsAndItsFindingReproducesWithoutIt) {
    const fs::path log = folder_.write("log", "");
    const Finished finished = fuzz({"--mutator", mutator_, "-E", "300000", "--stop-on-crash",
                                    "--env", "LOG=" + log.native(), "--allow-write", log},
                                   sealed_);
    ASSERT_EQ(finished.status, 1) << finished.err;
    EXPECT_THAT(read_text(log), AllOf(::testing::StartsWith("init\n"), HasSubstr("queue_get"),
                                      HasSubstr("post_run"), ::testing::EndsWith("deinit\n")));
    EXPECT_EQ(run({"sh", "-c", R"("$0" < "$1")", sealed_[0], saved("crashes").at(0)}).status,
              128 + SIGABRT);
    EXPECT_THAT(command({"status", "out"}).out,
                AllOf(HasSubstr("Mutators"), HasSubstr("libafl_mutator.so")));
}

TEST_F(Search, ALibraryHearsOfItsFindsAndTrimsThem) {
    EXPECT_THAT(calls_with("usual"),
                AllOf(HasSubstr("own find"), Not(HasSubstr("wrong find")), HasSubstr("post_trim")));
}

TEST_F(Search, ALibraryDoesNotTrimIfTrimmingIsOff) {
    EXPECT_THAT(calls_with("usual", "AFL_DISABLE_TRIM=1"),
                AllOf(HasSubstr("own find"), Not(HasSubstr("post_trim"))));
}

TEST_F(Search, ALibraryMutatesWhatItHasRewrittenAndTheQueueStaysAsItRan) {
    EXPECT_THAT(calls_with("rewrites", "AFL_DISABLE_TRIM=1"),
                AllOf(HasSubstr("\nnew\n"), Not(HasSubstr("\nold\n"))));
    for (const fs::path& path : saved("queue")) EXPECT_NE(read_text(path), "rewritten");
}

TEST_F(Search, ALibraryDescribesEachOfItsFindsInOneNote) {
    calls_with("usual", "AFL_DISABLE_TRIM=1");
    const std::vector<fs::path> queue = saved("queue");
    ASSERT_GT(queue.size(), 1U);
    for (const fs::path& path : queue) {
        const std::string name = path.filename();
        EXPECT_EQ(note_in_name(name, "sig"), std::nullopt);
        if (note_in_name(name, "orig")) continue;
        EXPECT_EQ(note_in_name(name, "op"),
                  read_text(path).substr(0, 4) + "_..___2J_sig_9_" + std::string(29, '0'));
    }
}

TEST_F(Search, ALibraryDescribesItsCrashAndNoFindOfAnotherMutator) {
    fuzz({"--mutator", mutator_, "-E", "300000", "--stop-on-crash"}, sealed_);
    const std::string name = saved("crashes").at(0).filename();
    EXPECT_THAT(name, HasSubstr(",op:magi_"));
    EXPECT_EQ(number_in_name(name, "sig"), SIGABRT);

    fs::remove_all(folder_ / "out");
    fuzz({"--mutator", mutator_, "-E", "5000"}, maze_);
    // The library's words never get past the maze's first compare.
    int others = 0;
    for (const fs::path& path : saved("queue")) {
        if (read_text(path).find("\x44\x33\x22\x11") == std::string::npos) continue;
        ++others;
        EXPECT_EQ(note_in_name(path.filename().native(), "op"), std::nullopt);
    }
    EXPECT_GT(others, 0);
}

TEST_F(Search, AFindThatALibraryDoesNotDescribeHasNoNote) {
    EXPECT_THAT(calls_with("says nothing"), HasSubstr("own find"));
    for (const fs::path& path : saved("queue"))
        EXPECT_EQ(note_in_name(path.filename().native(), "op"), std::nullopt);
}

TEST_F(Search, ALibraryIsToldOfTheTargetUnlessTheUserHasToldIt) {
    const fs::path log = folder_.write("log", "");
    fuzz({"--mutator", mutator_, "-E", "0", "-f", "input", "--env", "WAY=asks", "--env",
          "AFL_CUSTOM_INFO_PROGRAM=mine", "--env", "LOG=" + log.native(), "--allow-write", log},
         {"cat", "@@", "two words"});
    EXPECT_THAT(read_text(log), HasSubstr("\nmine\n@@ 'two words'\ninput\ncan write\n"));
}

TEST_F(Search, ALibraryThatSendsIsRefusedUntilTheInputHasAnotherWay) {
    const fs::path log = folder_.write("log", "");
    const Words options{"--mutator",
                        test_program("libafl_sender.so"),
                        "-E",
                        "500",
                        "--env",
                        "LOG=" + log.native(),
                        "--allow-write",
                        log};
    const Finished refused = fuzz(options, sealed_);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err,
                AllOf(HasSubstr("libafl_sender.so sends inputs itself"), HasSubstr("--socket")));
    EXPECT_FALSE(fs::exists(folder_ / "out"));

    const Finished delivered = fuzz(options, {"cat", "@@"});
    EXPECT_EQ(delivered.status, 0) << delivered.err;
    EXPECT_THAT(delivered.err, HasSubstr("libafl_sender.so is not called"));
    EXPECT_THAT(read_text(log), AllOf(HasSubstr("queue_get"), Not(HasSubstr("fuzz_send"))));
}

TEST_F(Search, ALibraryThatCrashesIsStartedAgain) {
    const Finished finished =
        fuzz_with({"AFL_CUSTOM_MUTATOR_LIBRARY=" + mutator_, "AFL_CUSTOM_MUTATOR_ONLY=1"},
                  {"-E", "300000", "--stop-on-crash", "--env", "WAY=crashes"});
    EXPECT_EQ(finished.status, 1) << finished.err;
    EXPECT_THAT(finished.err, HasSubstr("is started again"));
    EXPECT_THAT(stats("mutators"), Not(HasSubstr("bytes")));
}

TEST_F(Search, ALibraryThatWantsNoInputDoesNotStallTheCampaign) {
    const Finished finished = fuzz_with({"AFL_CUSTOM_MUTATOR_ONLY=1"},
                                        {"--mutator", mutator_, "-E", "200", "--env", "WAY=skips"});
    EXPECT_EQ(finished.status, 0) << finished.err;
}

TEST_F(Search, ALibraryThatIsOfNoUseIsRefusedByName) {
    const Finished reaching =
        fuzz({"--mutator", mutator_, "-E", "3000", "--env", "WAY=reaches"}, sealed_);
    EXPECT_EQ(reaching.status, 2);
    EXPECT_THAT(reaching.err, HasSubstr("libafl_mutator.so reaches into AFL++'s private state"));
    EXPECT_THAT(fuzz({"--mutator", test_program("libstateful_harness.so")}, sealed_).err,
                HasSubstr("has no afl_custom_init"));
    EXPECT_THAT(fuzz({"--mutator", "in/first"}, sealed_).err, HasSubstr("first cannot be loaded"));
    EXPECT_THAT(fuzz({"--mutator", "none.so"}, sealed_).err, HasSubstr("none.so is no file"));
}

TEST_F(Search, VariablesThatAreIgnoredAreNamed) {
    const Finished finished =
        fuzz_with({"AFL_PYTHON_MODULE=x", "AFL_POST_PROCESS_KEEP_ORIGINAL=1", "AFL_SKIP_CPUFREQ=1"},
                  {"-E", "0"});
    EXPECT_THAT(finished.err,
                AllOf(HasSubstr("are ignored: AFL_PYTHON_MODULE, AFL_POST_PROCESS_KEEP_ORIGINAL"),
                      Not(HasSubstr("CPUFREQ"))));
}

TEST_F(Search, AGrammarMakesWhatBytesCannotAndAResumeKeepsIt) {
    folder_.write(
        "words.json",
        R"({"<start>": [["<w>", "<w>", "\u00ad"], ["<start>", "<start>"]], "<w>": [["ma"], ["gic"], ["x"]]})");
    ASSERT_EQ(fuzz({"--grammar", "words.json", "-E", "0"}, sealed_).status, 0);
    const Finished resumed =
        command({"fuzz", "-i", "-", "-o", "out", "-j1", "-E", "100000", "--stop-on-crash"});
    EXPECT_EQ(resumed.status, 1) << resumed.err;
    EXPECT_EQ(status()["mutators"][0]["name"], "grammar");
}

TEST_F(Search, ABadGrammarIsNamedBeforeAnythingIsWritten) {
    folder_.write("bad.json", R"({"<start>": [["<loop>"]], "<loop>": [["a", "<loop>"]]})");
    EXPECT_THAT(fuzz({"--grammar", "bad.json"}, sealed_).err,
                HasSubstr("bad.json has the rule <loop>, which never ends"));
    EXPECT_FALSE(fs::exists(folder_ / "out"));
}

TEST_F(Search, TheStatusTellsHowNearTheFocusIs) {
    ASSERT_EQ(fuzz({"--focus", "treasure", "-E", "0"}, maze_).status, 0);
    EXPECT_EQ(stats("focus"), "treasure none");
    seed("second", "1123456789abcdef");
    fuzz({"--focus", "treasure", "-E", "0"}, maze_);
    EXPECT_EQ(status()["focus"][0]["distance"], 3);
    EXPECT_THAT(command({"fuzz", "-i", "-", "-o", "out", "-j1", "-s1", "-E", "5000"}).err,
                HasSubstr("focus reached"));
    EXPECT_THAT(command({"status", "out"}).out, ::testing::ContainsRegex("reached +treasure"));
    EXPECT_THAT(fuzz({"--focus", "nowhere"}, maze_).err,
                HasSubstr("--focus nowhere: no covered module"));
}

TEST_F(Search, AFocusDoesNotSolveTheComparesThatLeadElsewhere) {
    seed("first", "0123456789abcdefghijklmnopqrstuv");
    // To solve and confirm the 384 decoys would take more than these runs.
    fuzz({"--focus", "treasure", "-E", "1000"}, {test_program("decoys")});
    EXPECT_EQ(stats("focus"), "treasure 0");
}

TEST_F(Search, CodeAfterACallThatNeverReturnsIsNotReached) {
    fuzz({"--focus", "never_run", "-E", "0"}, maze_);
    EXPECT_EQ(stats("focus"), "never_run 1");
}

TEST_F(Search, WhatIsSolvedIsNotSolvedAgainAndKeepsItsLayout) {
    const Words target{test_program("nested_crcs")};
    fs::remove(folder_ / "in/first");
    seed("valid", run({target[0], "seed"}).out);
    fuzz({"-E", "3000"}, target);
    const std::string solved = read_text(folder_ / "out/default/solved");
    EXPECT_THAT(solved, AllOf(HasSubstr(",crc-32"), HasSubstr(",size")));
    // The seed alone is left. To solve it would take all of these runs.
    for (const fs::path& path : saved("queue")) {
        if (!path.filename().native().starts_with("id:000000")) fs::remove(path);
    }
    fuzz({"-E", "20"}, target);
    EXPECT_THAT(stats("mutators"), HasSubstr("bytes"));
    fuzz({"-E", "20", "--env", "OTHER=target"}, target);
    EXPECT_EQ(stats("mutators"), "");
}

}  // namespace
}  // namespace branchfuzz::testing
