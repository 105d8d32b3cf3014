/// Programs with threads, sleeps and launchers, end to end.
#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/store/campaign_folder.h"
#include "engine/store/crash_inputs.h"
#include "tests/campaigns/fixture.h"
#include "tests/support/tracing.h"

namespace branchfuzz::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class Applications : public CommandLine {
protected:
    Finished verb(const Words& options, const Words& target = {}) {
        return run(branchfuzz_command(options, target), folder_.path());
    }
    nlohmann::json doctor(const Words& target) {
        const Finished finished = verb({"doctor", "--format", "json", "-i", "in/a"}, target);
        EXPECT_EQ(finished.status, 0) << finished.err;
        return nlohmann::json::parse(finished.out);
    }
    std::string script(const std::string& lines) {
        const std::string path = folder_.write("launch", "#!/bin/sh\n" + lines + "\n");
        fs::permissions(path, fs::perms::owner_all);
        return path;
    }
    /// The untouched program may run into a race too.
    [[nodiscard]] std::vector<fs::path> findings(const std::string& confirmed) const {
        std::vector<fs::path> paths = saved(confirmed);
        for (const fs::path& path : saved("unconfirmed")) {
            EXPECT_THAT(path.native(), HasSubstr("why:needs-schedule"));
            paths.push_back(path);
        }
        return paths;
    }

    const Words racer_{test_program("racer")};
    const std::string sleeper_ = test_program("sleeper");
};

TEST_F(Applications, ARaceIsFoundAndReplaysTenTimesOfTen) {
    seed("a", "Race, with more than it needs");
    fuzz({"-E", "5000"}, racer_);
    EXPECT_EQ(stat("stability"), 100);
    std::vector<fs::path> crashes = findings("crashes");
    // It may have found the deadlock too.
    std::erase_if(crashes, [](const fs::path& path) {
        return path.native().find("sig:11") == std::string::npos;
    });
    ASSERT_THAT(crashes, Not(IsEmpty()));
    const fs::path finding = crashes.front();
    const std::string schedule = std::to_string(schedule_of(finding));
    ASSERT_NE(schedule, "0");
    for (int i = 0; i < 10; ++i) {
        const Finished replayed = verb({"replay", "-i", finding});
        EXPECT_EQ(replayed.status, 1);
        EXPECT_THAT(replayed.out,
                    AllOf(HasSubstr("null write"), HasSubstr("schedule    " + schedule)));
    }
    EXPECT_EQ(verb({"replay", "-i", record_path_of(finding)}, racer_).status, 1);

    const auto sorted =
        nlohmann::json::parse(verb({"triage", "-i", finding, "--format", "json"}).out);
    ASSERT_EQ(sorted["groups"].size(), 1U);
    EXPECT_EQ(sorted["groups"][0]["schedule"].dump(), schedule);

    EXPECT_THAT(verb({"tmin", "-i", finding, "-o", "small"}).err,
                HasSubstr("--schedule " + schedule));
    EXPECT_EQ(read_text(folder_ / "small"), "R");
    EXPECT_EQ(verb({"replay", "-i", "small", "--schedule", schedule}, racer_).status, 1);
}

TEST_F(Applications, ALoopDoesNotHideTheRaceAfterIt) {
    struct CrashCounter final : TraceSink {
        bool on_run_end(std::size_t /*index*/, const Outcome& outcome,
                        const EdgeCounts& /*run*/) override {
            crashes += outcome.kind == Outcome::Kind::crashed ? 1 : 0;
            return true;
        }
        int crashes = 0;
    } counter;
    std::vector<Schedule> schedules(4000);
    std::iota(schedules.begin(), schedules.end(), 1);
    const std::vector inputs(schedules.size(), as_bytes("a"));
    ModuleSet modules;
    make_local_tracer(LocalSource::soft, spec_for({racer_[0], "L"}), modules)
        ->run(inputs, std::chrono::seconds(10), counter, schedules);
    // A stop after a random number of branches would be there once in 100,000 schedules.
    EXPECT_GE(counter.crashes, 4);
}

TEST_F(Applications, AThreadGoesOnBeforeTheOneThatItHasMade) {
    seed("a", "a");
    EXPECT_THAT(cov({}, {racer_[0], "F"}).out, HasSubstr("1  exited with status 0"));
}

TEST_F(Applications, AMovedSnapshotMakesNoEdgeNewOrUnstable) {
    seed("a", "a");
    fuzz({"-E", "3000"}, {test_program("late_socket_user")});
    EXPECT_THAT(contents("queue"), ::testing::Contains(::testing::StartsWith("S")));
    EXPECT_EQ(stat("stability"), 100);
}

TEST_F(Applications, ADeadlockIsFoundAndReplays) {
    seed("a", "Deadlock");
    fuzz({"-E", "5000", "-t", "500"}, racer_);
    std::vector<fs::path> hangs = findings("hangs");
    std::erase_if(hangs, [](const fs::path& path) { return read_text(path)[0] != 'D'; });
    ASSERT_THAT(hangs, Not(IsEmpty()));
    EXPECT_THAT(verb({"replay", "-i", hangs.front()}).out, ::testing::StartsWith("hang"));
}

TEST_F(Applications, ThreadsTakeTurnsInASnapshotUnlessTheyAreReal) {
    seed("a", "a");
    const nlohmann::json report = doctor(racer_);
    EXPECT_EQ(report["mode"]["name"], "snapshot");
    EXPECT_EQ(report["target"]["takes_turns"], true);
    EXPECT_THAT(verb({"doctor", "--threads", "real"}, racer_).out,
                AllOf(HasSubstr("mode          fork"), Not(HasSubstr("take turns"))));
}

TEST_F(Applications, ASleepIsSkippedButCountsTowardsAHang) {
    seed("a", "100");
    seed("b", "1000000");
    fuzz({"-E", "0", "-t", "400"}, {sleeper_});
    EXPECT_THAT(contents("queue"), ElementsAre("100"));
    EXPECT_THAT(contents("hangs"), ElementsAre("1000000"));
    EXPECT_THAT(cov({"-t", "2000000"}, {sleeper_}).out, HasSubstr("2  exited with status 0"));
}

TEST_F(Applications, ASlowStartUpIsNoPartOfTheTimeout) {
    seed("a", "0");
    seed("b", "crash");
    EXPECT_THAT(fuzz({"-E", "0", "-t", "100"}, {sleeper_, "300"}).err,
                HasSubstr("in snapshot mode"));
    EXPECT_THAT(contents("hangs"), IsEmpty());
    EXPECT_THAT(contents("crashes"), ElementsAre("crash"));
    EXPECT_EQ(verb({"replay", "-i", "out"}).status, 1);
}

TEST_F(Applications, ALauncherIsNotCoveredAndItsProgramHasTheSnapshot) {
    seed("a", "a");
    const std::string first = "here=$(dirname \"$0\")\n";
    for (const std::string& lines :
         {first + "exec " + puppet_ + " \"$@\"", first + puppet_ + " \"$@\"\nexit 7",
          "exec timeout 9 " + puppet_ + " \"$@\"", puppet_ + " \"$@\" 2>&1 | grep -v warning",
          std::string()}) {
        const nlohmann::json report =
            doctor(lines.empty() ? Words{"env", puppet_, "@@"} : Words{script(lines), "@@"});
        EXPECT_EQ(report["mode"]["name"], "snapshot") << lines;
        EXPECT_THAT(report["target"]["covered"].get<Words>(), ElementsAre("puppet")) << lines;
        EXPECT_THAT(report["target"]["launchers"].get<Words>(), Not(IsEmpty())) << lines;
    }
}

TEST_F(Applications, ALauncherIsToldEachInputsOwnSize) {
    seed("a", "a");
    seed("b", "bbbb");
    const std::string lines = "[ $(stat -c %s \"$1\") = 4 ] && exit 4\nexec " + puppet_ + " \"$@\"";
    EXPECT_THAT(cov({}, {script(lines), "@@"}).out,
                AllOf(HasSubstr("1  exited with status 0"), HasSubstr("1  exited with status 4")));
}

TEST_F(Applications, WhatALauncherTriesAfterAFailureIsRunToo) {
    seed("a", "a");
    seed("b", "crash");
    const std::string lines = "grep -q '^a' \"$1\" || " + puppet_ + " \"$@\"";
    fuzz({"-E", "0"}, {script(lines), "@@"});
    EXPECT_THAT(contents("crashes"), ElementsAre("crash"));
}

TEST_F(Applications, AProgramThatALauncherExtractsIsCovered) {
    seed("a", "a");
    seed("b", "crash");
    const std::string lines = "cp " + puppet_ + " extracted\nexec ./extracted \"$@\"";
    EXPECT_THAT(fuzz({"-E", "0"}, {script(lines), "@@"}).err, HasSubstr("SIGSEGV at unpacked-"));
}

TEST_F(Applications, ACrashInAnUncoveredProgramIsNotPlacedInALaterOne) {
    seed("a", "crash");
    const Finished replayed = verb({"replay", "-i", "in/a", "--module", "seq"},
                                   {script(puppet_ + " \"$@\"\nseq 1"), "@@"});
    EXPECT_THAT(replayed.out, AllOf(HasSubstr("SIGSEGV"), Not(HasSubstr(" at seq+"))));
}

TEST_F(Applications, DoctorTellsOfARunThatFuzzWouldCallAHang) {
    seed("a", "1500");
    EXPECT_EQ(doctor({sleeper_})["target"]["is_too_slow"], true);
}

TEST_F(Applications, ACrashBehindALauncherIsConfirmed) {
    seed("a", "a");
    seed("b", "crash");
    const Finished finished = fuzz({"-E", "0"}, {script(puppet_ + " \"$@\"\nexit 0"), "@@"});
    EXPECT_THAT(finished.err, AllOf(HasSubstr("are not covered"), HasSubstr("SIGSEGV at puppet+")));
    EXPECT_THAT(contents("crashes"), ElementsAre("crash"));
}

TEST_F(Applications, DoctorSaysWhereTheSnapshotIsAndWhatCosts) {
    seed("a", "read /etc/passwd");
    const nlohmann::json report = doctor({puppet_, "@@"});
    EXPECT_THAT(report["mode"]["snapshot"].get<std::string>(), HasSubstr("openat"));
    std::map<std::string, double> counts;
    for (const auto& cost : report["target"]["costs"]) counts[cost["name"]] = cost["count"];
    EXPECT_EQ(counts["openat"], 2);
    EXPECT_GT(counts["restoring"], 0);
}

}  // namespace
}  // namespace branchfuzz::testing
