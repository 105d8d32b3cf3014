/// What the engine does with schedules, on made targets.
#include "engine/store/crash_inputs.h"
#include "tests/campaigns/made_target.h"

namespace branchfuzz::testing {
namespace {

using ::testing::HasSubstr;

class Schedules : public MadeTarget {
protected:
    Schedules() {
        options_.run_limit = 5000;
        options_.must_repeat = true;
    }

    /// A threaded program whose edges vary with the schedule, and which ends as `failure` under one
    /// schedule in `odds`.
    static MadeProgram racing(Outcome::Kind failure, Schedule odds = 50) {
        return [=](std::string_view, Schedule schedule) {
            MadeRun made{{.has_threads = true}, {0, schedule % MadeTracer::kEdges}};
            if (schedule % odds != odds - 1) return made;
            made.outcome.kind = failure;
            made.outcome.crash.signal = failure == Outcome::Kind::crashed ? SIGSEGV : 0;
            return made;
        };
    }

    Examination examine(Schedule schedule, bool seeks_schedule = true) {
        Examiner examiner(examiner_tracers(), modules_, symbolizer_);
        return examiner.examine({.input = as_bytes("x"),
                                 .timeout = std::chrono::seconds(1),
                                 .schedule = schedule,
                                 .seeks_schedule = seeks_schedule});
    }

    const Symbolizer symbolizer_{modules_};
};

TEST_F(Schedules, OneRunInFiveIsSeededAndAddsNoNoise) {
    std::set<Schedule> seeded;
    traced_ = [&](std::string_view input, Schedule schedule) {
        if (schedule != kUsualSchedule) seeded.insert(schedule);
        return racing(Outcome::Kind::exited)(input, schedule);
    };
    const auto runs = static_cast<double>(fuzz().runs);
    EXPECT_NEAR(static_cast<double>(seeded.size()) / runs, 0.2, 0.01);
    EXPECT_EQ(saved("queue").size(), 1U);
    EXPECT_EQ(stat("edges_found"), "1");
    EXPECT_EQ(stat("stability"), "100.00%");
}

TEST_F(Schedules, SeededRunsThatAreSlowGetFewerTurns) {
    options_.must_repeat = false;
    std::size_t seeded = 0;
    traced_ = [&](std::string_view, Schedule schedule) {
        const std::chrono::microseconds usual(30);
        if (schedule != kUsualSchedule) {
            ++seeded;
            std::this_thread::sleep_for(100 * usual);
        }
        return MadeRun{{.has_threads = true, .duration = usual}, {0}};
    };
    fuzz();
    EXPECT_THAT(seeded, ::testing::AllOf(::testing::Gt(0), ::testing::Lt(100)));
}

TEST_F(Schedules, AProgramWithoutThreadsGetsNone) {
    std::set<Schedule> seen;
    traced_ = [&](std::string_view, Schedule schedule) {
        seen.insert(schedule);
        return MadeRun{{}, {0}};
    };
    fuzz();
    EXPECT_THAT(seen, ::testing::ElementsAre(kUsualSchedule));
}

TEST_F(Schedules, ARaceThatNeverRecursNativelyIsKeptApartWithItsSchedule) {
    traced_ = racing(Outcome::Kind::crashed);
    EXPECT_FALSE(fuzz().crash_confirmed);
    EXPECT_TRUE(saved("crashes").empty());
    ASSERT_EQ(saved("unconfirmed").size(), 1U);
    const fs::path finding = saved("unconfirmed").front().path;
    EXPECT_THAT(finding.native(), HasSubstr("why:needs-schedule"));
    EXPECT_EQ(schedule_of(finding) % 50, 49U);
    EXPECT_EQ(schedule_of(record_path_of(finding)), schedule_of(finding));
}

TEST_F(Schedules, ARaceThatRecursNativelyIsACrash) {
    traced_ = racing(Outcome::Kind::crashed);
    native_ = [runs = Schedule{}](std::string_view input, Schedule) mutable {
        return racing(Outcome::Kind::crashed, 8)(input, runs++);
    };
    EXPECT_TRUE(fuzz().crash_confirmed);
    ASSERT_EQ(saved("crashes").size(), 1U);
    EXPECT_EQ(schedule_of(saved("crashes").front().path) % 50, 49U);
}

TEST_F(Schedules, ADeadlockIsKeptApartAndNotForEachInput) {
    traced_ = racing(Outcome::Kind::timed_out, 10);
    fuzz();
    EXPECT_TRUE(saved("hangs").empty());
    const std::vector<InputFile> findings = saved("unconfirmed");
    ASSERT_THAT(findings.size(), ::testing::AllOf(::testing::Ge(1U), ::testing::Le(3U)));
    EXPECT_THAT(findings.front().path.native(), HasSubstr("why:needs-schedule"));
    const CrashRecord record = examine(schedule_of(findings.front().path)).record;
    EXPECT_EQ(record.verdict.title, "hang");
    EXPECT_TRUE(record.needs_schedule());
}

TEST_F(Schedules, ARaceThatItsScheduleNowMissesIsNotCalledFixed) {
    traced_ = racing(Outcome::Kind::crashed);
    EXPECT_FALSE(examine(7, false).record.crashed());
    const CrashRecord record = examine(7).record;
    EXPECT_TRUE(record.crashed());
    EXPECT_EQ(record.schedule, 49U);

    traced_ = racing(Outcome::Kind::exited);
    EXPECT_FALSE(examine(7).record.crashed());
}

TEST(RecordedSchedule, IsReadFromFormatThreeAndIsTheUsualOneBefore) {
    EXPECT_EQ(schedule_of(source_path("tests/formats/crash-3.record")), 3890786009U);
    for (const char* name : {"crash-1.record", "crash-2.record"})
        EXPECT_EQ(schedule_of(source_path("tests/formats") / name), kUsualSchedule);
}

}  // namespace
}  // namespace branchfuzz::testing
