/// What is a crash is found, and nothing else is called one.
#include <sys/stat.h>

#include <thread>

#include "tests/defaults/fixture.h"

namespace branchfuzz::testing {
namespace {

using namespace std::chrono_literals;

class TrueFindings : public Defaults {
protected:
    /// Of the program ./panics.
    void check_panics() {
        for (const char* input : {"a", "e", "i", "p", "r"}) seed(input, input);
        const Finished finished = fuzz({"-E", "0", "-t", "20000"}, {"./panics"});
        EXPECT_THAT(contents("crashes"), ElementsAre("i", "p")) << finished.err;
        EXPECT_THAT(contents("unconfirmed"), IsEmpty());
        const Finished replayed = verb({"replay", "-i", "in/p"}, {"./panics"});
        EXPECT_EQ(replayed.status, 1);
        EXPECT_THAT(replayed.out, AllOf(::testing::StartsWith("panic"), HasSubstr("planted")));
    }

    static fs::path source(const std::string& name) {
        return source_path("tests/defaults/programs") / name;
    }
};

TEST_F(TrueFindings, RustsPanicsAreCrashesUnlessTheyAreCaught) {
    ASSERT_EQ(under({}, {"rustc", "--edition=2021", "-Dwarnings", "-O", "-Cstrip=symbols",
                         source("panics.rs")})
                  .status,
              0);
    check_panics();
}

TEST_F(TrueFindings, GosPanicsAreCrashesUnlessTheyAreRecovered) {
    ASSERT_EQ(under({"env", "GOCACHE=" + folder_ / "cache"},
                    {"go", "build", "-ldflags=-s", source("panics.go")})
                  .status,
              0);
    check_panics();
}

TEST_F(TrueFindings, AnExitStatusIsACrashOnRequest) {
    for (const char* status : {"0", "3", "4", "5"}) seed(status, status);
    fuzz({"-E", "0", "--crash-status", "3", "--crash-status", "5"}, {hazards_, "status"});
    ASSERT_THAT(contents("crashes"), ElementsAre("3", "5"));
    EXPECT_THAT(verb({"triage", "-i", "out"}).out, HasSubstr("2 crashes in 2 groups"));
    expect_refusal(cov({"--crash-status", "256"}, {hazards_}), "--crash-status");
}

TEST_F(TrueFindings, AHandlerThatThrowsHasRecoveredAndOneThatExitsHasNot) {
    seed("a", "a");
    seed("x", "x");
    const Words program{test_program("throwing_handler")};
    fuzz({"-E", "0"}, program);
    EXPECT_THAT(contents("crashes"), ElementsAre("x"));
    EXPECT_THAT(contents("unconfirmed"), IsEmpty());
    EXPECT_EQ(verb({"replay", "-i", "in/a"}, program).status, 0);
}

TEST_F(TrueFindings, ALeakCheckerThatIsAskedForGivesNoCrash) {
    seed("a", "a");
    const Words replay =
        branchfuzz_command({"replay", "-i", "in/a", "--env", "ASAN_OPTIONS=detect_leaks=1"},
                           {test_program("hazards_sanitized"), "nothing"});
    const Finished finished = under({}, replay);
    EXPECT_EQ(finished.status, 0) << finished.out;
    EXPECT_THAT(finished.err, HasSubstr("the leak checker stays off"));
}

TEST_F(TrueFindings, TheGuardedHeapLetsACorrectProgramBeAndGuardsAnyNumberOfBlocks) {
    seed("x", "x");
    const Words replay{"replay", "-i", "in/x", "--guard-heap", "-t", "60000"};
    EXPECT_THAT(verb(replay, {hazards_, "heap", test_program("libdeep_plugin.so")}).out,
                HasSubstr("exited with status 0"));
    const Finished many =
        verb({"cov", "-i", "in", "--guard-heap", "-t", "60000"}, {hazards_, "overrun", "70000"});
    // Before Linux 6.13 each guard takes a mapping, of which a process has too few.
    EXPECT_THAT(many.err, ::testing::AnyOf(HasSubstr("SIGSEGV"), HasSubstr("--guard-heap")));
}

TEST_F(TrueFindings, ASuspendedJobGivesNoHang) {
    seed("a", "a");
    Process engine(fuzz_command({"-t", "400"}, {hazards_, "spin", "100000000"}), folder_.path());
    ASSERT_TRUE(eventually([&] { return !saved("queue").empty(); })) << engine.errors();
    for (int round = 0; round < 4; ++round) {
        std::vector<pid_t> job = engine.descendants();
        job.insert(job.begin(), engine.pid());
        for (const pid_t process : job) kill(process, SIGSTOP);
        std::this_thread::sleep_for(700ms);
        for (const pid_t process : job) kill(process, SIGCONT);
        std::this_thread::sleep_for(30ms);
    }
    EXPECT_EQ(engine.end(SIGTERM).status, 0);
    EXPECT_THAT(contents("hangs"), IsEmpty());
    EXPECT_THAT(contents("unconfirmed"), IsEmpty());
}

TEST_F(TrueFindings, AMutantThatIsCutOffWithNothingNewIsStillRunInFull) {
    seed("a", "a");
    Process engine(fuzz_command({}, {hazards_, "count"}), folder_.path());
    EXPECT_TRUE(eventually([&] { return !saved("hangs").empty(); })) << engine.errors();
}

TEST_F(TrueFindings, ACrashRecordAmongTheSeedsStandsForItsInput) {
    seed("a", "crash");
    ASSERT_EQ(
        verb({"replay", "-i", "in/a", "--format", "record", "-o", "record"}, {puppet_}).status, 1);
    fs::rename(folder_ / "record", folder_ / "in/a");
    seed("b", "fine");
    fuzz({"-E", "0"}, {puppet_});
    EXPECT_THAT(contents("crashes"), ElementsAre("crash"));
    EXPECT_THAT(cov({}, {puppet_}).err, HasSubstr("SIGSEGV"));
}

TEST_F(TrueFindings, EveryVerbChecksItsSnapshots) {
    seed("a", "aaaa");
    seed("b", "bbbbbb");
    const Words program{hazards_, "reuse"};
    const std::string reason = "its runs from a snapshot take other edges";
    for (const Words& command : std::vector<Words>{{"fuzz", "-i", "in", "-o", "out", "-E0"},
                                                   {"cov", "-i", "in"},
                                                   {"cmin", "-i", "in", "-o", "few"},
                                                   {"tmin", "-i", "in/a", "-o", "small"},
                                                   {"doctor"}})
        EXPECT_THAT(verb(command, program).err, HasSubstr(reason)) << command.front();
}

TEST_F(TrueFindings, ACountPassesTwoToTheThirtySecond) {
    seed("a", "a");
    EXPECT_THAT(cov({"--format", "edges", "-t", "200000"}, {hazards_, "spin", "4300000000"}).out,
                HasSubstr(" 4300000000\n"));
}

TEST_F(TrueFindings, TooManyModulesAreRefused) {
    seed("a", "a");
    for (int i = 0; i < 2100; ++i)
        fs::copy_file(test_program("libdeep_plugin.so"), folder_ / fmt::format("{}.so", i));
    expect_refusal(cov({"-t", "60000"}, {hazards_, "load", folder_.path()}),
                   "more than 2,047 files");
}

}  // namespace
}  // namespace branchfuzz::testing
