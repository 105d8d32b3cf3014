/// The engine's side of the channel, and what it makes of a survey.
#include <gmock/gmock.h>

#include "tests/support/tracing.h"
#include "tracer/base/error.h"
#include "tracer/process/launchers.h"

namespace branchfuzz::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

class RunningPuppet : public ::testing::Test {
protected:
    Outcome run_input(std::string_view input, const TargetProcess::Drain& drain = [] {}) {
        process_.start([] {}, [] {});
        const ByteView bytes = as_bytes(input);
        return process_.run({&bytes, 1}, std::chrono::seconds(30), drain);
    }

    /// With real clocks, so that a wait is not skipped.
    static TargetSpec spec() {
        TargetSpec spec = spec_for({test_program("puppet")});
        spec.repeatable = false;
        return spec;
    }

    TargetProcess process_{spec(), abi::Execution::counters, {}};
    abi::Control& control_ = process_.channel().control;
};

TEST_F(RunningPuppet, AFailedCheckIsOurFaultAndNoCrash) {
    const auto fail = [&] {
        control_.run.crashed = true;
        process_.channel().refusal.assign("a check has failed");
        control_.is_own_fault = true;
    };
    EXPECT_THROW(run_input("hang", fail), OwnFault);
    EXPECT_FALSE(process_.is_running());
}

TEST_F(RunningPuppet, ARestartKeepsTheRunBeforeItAndTheMode) {
    process_.start([] {}, [] {});
    const Mode mode = process_.mode();
    control_.wants_restart = true;
    EXPECT_EQ(run_input("read nothing").status, 1);
    EXPECT_FALSE(process_.is_running());
    EXPECT_EQ(run_input("crash").kind, Outcome::Kind::crashed);
    EXPECT_EQ(process_.mode(), mode);
}

const SurveyedProgram kShell{.path = "/bin/dash", .is_first_process = true};

Launchers launchers_of(std::vector<SurveyedProgram> children, const TargetSpec& spec = {}) {
    for (SurveyedProgram& child : children) child.parent = child.parent.value_or(0);
    children.insert(children.begin(), kShell);
    return find_launchers({children}, spec);
}

TEST(FindLaunchers, AreLookedForFirstBehindShellsAndWrappers) {
    const TempFolder folder;
    const auto is_likely = [&](std::string_view content) {
        return looks_like_launcher({.command = {folder.write("program", content)}});
    };
    EXPECT_TRUE(is_likely("#! /bin/sh -e\n"));
    EXPECT_TRUE(is_likely("#!/usr/bin/env node\n"));
    EXPECT_FALSE(is_likely("#!/usr/bin/python3\n"));
    EXPECT_FALSE(is_likely("#!"));
    EXPECT_TRUE(looks_like_launcher({.command = {"timeout"}}));
}

TEST(FindLaunchers, TakesWhatLeadsToAnExec) {
    const Launchers found =
        launchers_of({{.path = "/bin/dirname"},
                      {.path = "/app", .is_first_process = true, .has_read_input = true}});
    EXPECT_THAT(found.paths, ElementsAre("/bin/dash", "/bin/dirname"));
    EXPECT_EQ(found.followed_program, "");
}

TEST(FindLaunchers, FollowsTheOneChildThatReadsTheInput) {
    const std::vector<SurveyedProgram> children{
        {.path = "/app"}, {.path = "/app", .has_read_input = true}, {.path = "/bin/rm"}};
    EXPECT_EQ(launchers_of(children), (Launchers{{"/bin/dash", "/bin/rm"}, "/app", 1}));
    // The launcher's status may be a finding.
    EXPECT_EQ(launchers_of(children, {.crash_statuses = {3}}).followed_program, "");
}

TEST(FindLaunchers, KeepsWhatMayGetTheInputFromItsReader) {
    const Launchers piped =
        launchers_of({{.path = "/bin/grep", .is_piped = true},
                      {.path = "/bin/gzip", .has_read_input = true, .is_piped = true}});
    EXPECT_EQ(piped, (Launchers{{"/bin/dash"}}));
    const Launchers copied =
        launchers_of({{.path = "/bin/cp", .has_read_input = true}, {.path = "/app"}});
    EXPECT_EQ(copied, (Launchers{{"/bin/dash"}}));
}

TEST(FindLaunchers, KeepsWhatTheUserCoversAndFindsNoneWithoutAReader) {
    EXPECT_THAT(
        launchers_of({{.path = "/app", .has_read_input = true}}, {.modules = {"dash"}}).paths,
        IsEmpty());
    EXPECT_EQ(launchers_of({{.path = "/app"}}), Launchers{});
}

}  // namespace
}  // namespace branchfuzz::testing
