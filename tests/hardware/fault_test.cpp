/// The hardware tracers on a simulated PMU that misbehaves, or refuses.
#include <gmock/gmock.h>

#include "engine/cli/tracer_choice.h"
#include "engine/fuzz/sight_check.h"
#include "tests/hardware/fixture.h"
#include "tracer/base/error.h"
#include "tracer/sources/hardware/pmu.h"

namespace branchfuzz::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Pair;
using enum LocalSource;

class OnSimulatedPmu : public PmuFixture {
protected:
    OnSimulatedPmu() : PmuFixture(Mode::fork) {}
};

TEST_F(OnSimulatedPmu, OneEventServesManyRunsAcrossTheEndOfItsBuffer) {
    pmu_.lock_limit = 64 << 10;
    pmu_.faults.interrupts = 50;
    for (const LocalSource source : {pt, bts}) {
        const auto traced = tracer(source);
        const EdgeMap first = record(*traced, "thread").edges;
        const std::size_t opened = pmu_.counts.opened;
        for (int i = 0; i < 100; ++i)
            ASSERT_EQ(differences(first, record(*traced, "thread").edges), "");
        EXPECT_EQ(pmu_.counts.opened, opened);
    }
    EXPECT_EQ(pmu_.open_events() + pmu_.counts.locked, 0U);
}

TEST_F(OnSimulatedPmu, AFullBufferGrowsAndTheRunIsMadeAgain) {
    pmu_.faults.reader_sleeps = true;
    for (const bool silently : {false, true}) {
        for (const LocalSource source : {pt, bts}) {
            // The first buffer is small, since there is no memory for the first few sizes.
            pmu_.failing_mappings.clear();
            for (std::size_t i = 1; i <= 8; ++i)
                pmu_.failing_mappings.insert(pmu_.counts.mappings + i);
            pmu_.stops_silently = silently;
            const auto traced = tracer(source);
            traced->start();
            const std::size_t first_size = pmu_.counts.trace_size;
            expect_true_edges(*traced, "long", silently);
            EXPECT_GT(pmu_.counts.trace_size, first_size);
        }
    }
}

TEST_F(OnSimulatedPmu, AtTheLockLimitALongRunIsLostAndTheNextIsWhole) {
    pmu_.lock_limit = 64 << 10;
    pmu_.faults.reader_sleeps = true;
    const auto traced = tracer(pt);
    expect_loss(*traced, "long");
    expect_true_edges(*traced, "thread");
}

TEST_F(OnSimulatedPmu, ARunLongerThanTheBufferIsDrainedAsItGoes) {
    pmu_.lock_limit = 64 << 10;
    expect_true_edges(*tracer(pt), "long");
}

TEST_F(OnSimulatedPmu, AnOverflowIsRunAgainAndMakesNoEdge) {
    pmu_.faults.overflows = 1;
    expect_loss(*tracer(pt), "thread");
    EXPECT_EQ(pmu_.counts.runs, 3U + 1U);
    const Recorder history = record(*tracer(pt), "thread", true);
    EXPECT_EQ(std::ranges::count(history.events, Event::Kind::gap, &Event::kind), 1);
}

TEST_F(OnSimulatedPmu, APartialRecordIsALoss) {
    pmu_.faults.partial_records = 1;
    for (const LocalSource source : {pt, bts}) expect_loss(*tracer(source), "thread", true);
}

TEST_F(OnSimulatedPmu, FiltersFollowALateLibrary) {
    for (const std::size_t available : {2, 1, 0}) {
        pmu_.files[kFilterCount] = std::to_string(available);
        const auto traced = tracer(pt);
        expect_true_edges(*traced, "thread");
        EXPECT_EQ(pmu_.counts.filters, std::min<std::size_t>(available, 1));
        expect_true_edges(*traced, "dlopen");
        EXPECT_EQ(pmu_.counts.filters, available);
    }
}

TEST_F(OnSimulatedPmu, FiltersThatMatchNothingAreGivenUp) {
    pmu_.faults.filters_match_nothing = true;
    expect_true_edges(*tracer(pt), "thread");
    EXPECT_EQ(pmu_.counts.filters, 0U);
}

TEST_F(OnSimulatedPmu, ThereAreNoFiltersOnAnOldKernelOrWithAslr) {
    TargetSpec spec = spec_for({test_program("family")}, Mode::fork);
    spec.repeatable = false;
    expect_true_edges(*make_local_tracer(pt, spec, modules_), "thread");
    EXPECT_EQ(pmu_.counts.opened, 1U);
    pmu_.refuses_absolute_filters = true;
    expect_true_edges(*tracer(pt), "thread");
    EXPECT_EQ(pmu_.counts.filters, 0U);
}

TEST_F(OnSimulatedPmu, AllEventsOfSixteenWorkersFitTheUsualLimitOnLockedMemory) {
    constexpr std::size_t kWorkers = 16;
    for (const LocalSource source : {pt, bts}) {
        pmu_.lock_limit = 8 << 20;
        std::vector<std::unique_ptr<Tracer>> tracers;
        while (tracers.size() < events_of(kWorkers)) {
            tracers
                .emplace_back(make_local_tracer(source,
                                                spec_for({test_program("family")}, Mode::exec),
                                                modules_, {.workers = kWorkers}))
                ->start();
            EXPECT_EQ(pmu_.counts.trace_size, 128U << 10);
        }
        expect_true_edges(*tracers.back(), "thread");
    }
}

TEST_F(OnSimulatedPmu, BtsIsRefusedWhereTheTargetsForksCouldNotInheritIt) {
    pmu_.files["/proc/sys/kernel/perf_event_paranoid"] = "2";
    EXPECT_THAT(problem(bts), HasSubstr("bts needs 1 or less, even as root"));
    EXPECT_EQ(problem(pt), "");
}

TEST_F(OnSimulatedPmu, AFileOnAnOverlayIsFoundUnderItsMount) {
    pmu_.faults.overlay = fs::canonical(test_program("family")).parent_path().parent_path();
    pmu_.files["/proc/self/mounts"] =
        "none /elsewhere overlay rw 0 0\nnone " + pmu_.faults.overlay + " overlay rw 0 0\n";
    expect_true_edges(*tracer(pt), "thread");
}

TEST_F(OnSimulatedPmu, ARunWithNoTraceIsNotWholeAndSeveralAreAnError) {
    pmu_.faults.traces_nothing = true;
    for (const LocalSource source : {pt, bts}) {
        const auto traced = tracer(source);
        expect_loss(*traced, "thread");
        EXPECT_THAT([&] { record(*traced, "thread"); },
                    ::testing::ThrowsMessage<Error>(HasSubstr("no trace for 6 runs")));
    }
}

TEST_F(OnSimulatedPmu, ATracerThatHasLostSightIsStartedAnewOrEndsTheCampaign) {
    const auto fuzz_with = [&](Tracer& traced) {
        SightCheck check(traced);
        for (int job = 0; job < 200; ++job)
            check.tick(as_bytes("thread"), std::chrono::seconds(60));
    };
    pmu_.files[kFilterCount] = "0";
    pmu_.faults.runs_with_sight = 3;
    pmu_.faults.dimming_events = 1;
    const auto recovering = tracer(pt);
    fuzz_with(*recovering);
    EXPECT_EQ(pmu_.counts.opened, 2U);
    expect_true_edges(*recovering, "thread");

    const auto failing = tracer(pt);
    SightCheck check(*failing);
    check.tick(as_bytes("thread"), std::chrono::seconds(60));
    pmu_.faults.runs_with_sight = 0;
    pmu_.faults.dimming_events = SIZE_MAX;
    failing->restart();
    EXPECT_THAT(
        [&] {
            for (int job = 0; job < 200; ++job) check.tick({}, std::chrono::seconds(60));
        },
        ::testing::ThrowsMessage<Error>(HasSubstr("also in a new process")));
}

TEST_F(OnSimulatedPmu, TimingIsTurnedOnForASinkThatWantsIt) {
    struct Clocks final : TraceSink {
        [[nodiscard]] Wants wants() const override { return Wants::timed_order(); }
        void on_clock(const Clock& clock) override { ticks.push_back(clock.ticks); }
        bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                        const EdgeCounts& /*counts*/) override {
            return true;
        }
        std::vector<std::uint64_t> ticks;
    } clocks;
    const ByteView input = as_bytes("signal");
    tracer(pt)->run({&input, 1}, std::chrono::seconds(60), clocks);
    EXPECT_GE(clocks.ticks.size(), 2U);
    EXPECT_TRUE(std::ranges::is_sorted(clocks.ticks));
}

TEST_F(OnSimulatedPmu, EachRefusalHasItsOwnCauseAndRemedy) {
    const std::vector<std::tuple<int, const char*, const char*>> refusals{
        {EACCES, "3", "CAP_PERFMON is not enough"},
        {EPERM, "1", "seccomp"},
        {EBUSY, "1", "is busy"},
        {ENOENT, "1", "has none for this core"},
        {EMFILE, "1", "ulimit -n"},
        {ENOMEM, "1", "out of memory"},
        {ENOSYS, "1", "has no perf_event_open"},
        {EINVAL, "1", "rejects the event's settings"}};
    for (const auto& [error, level, words] : refusals) {
        pmu_.open_error = error;
        pmu_.files["/proc/sys/kernel/perf_event_paranoid"] = level;
        EXPECT_THAT(problem(pt), ::testing::AllOf(HasSubstr(words), HasSubstr(".\n")));
    }
    pmu_.open_error = 0;
    pmu_.lock_limit = 0;
    EXPECT_THAT(problem(pt), HasSubstr("ulimit -l"));
    EXPECT_EQ(pmu_.open_events(), 0U);
}

TEST_F(OnSimulatedPmu, AMissingPmuIsExplained) {
    std::erase_if(pmu_.files, [](const auto& file) { return file.first.starts_with("/sys"); });
    pmu_.set_cpu("AuthenticAMD", 1, "hypervisor");
    EXPECT_THAT(problem(pt), HasSubstr("an AMD CPU"));
    pmu_.set_cpu("GenuineIntel", 94, "hypervisor");
    EXPECT_THAT(problem(pt), HasSubstr("virtual machine"));
    pmu_.set_cpu("GenuineIntel", 60, "bts pti");
    EXPECT_THAT(problem(pt), HasSubstr("has no Intel PT"));
    EXPECT_THAT(problem(bts), HasSubstr("KPTI"));
}

TEST_F(OnSimulatedPmu, AnUnknownModelWorksWithAWarning) {
    pmu_.set_cpu("GenuineIntel", 0xfe, "intel_pt");
    ::testing::internal::CaptureStderr();
    expect_true_edges(*tracer(pt), "thread");
    EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("newer than our table"));
}

TEST_F(OnSimulatedPmu, EachKindOfCoreIsTested) {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (!CPU_ISSET(0, &allowed) || !CPU_ISSET(1, &allowed)) GTEST_SKIP() << "needs cores 0 and 1";
    pmu_.files["/sys/devices/cpu_core/cpus"] = "0\n";
    pmu_.files["/sys/devices/cpu_atom/cpus"] = "1-7\n";
    pmu_.open_error = ENOENT;
    pmu_.failing_core = 1;
    EXPECT_THAT(problem(pt), HasSubstr("has none for this core"));
    EXPECT_NE(pmu_.counts.runs, 0U);
}

/// What `auto` takes for a program, and what it says.
std::pair<LocalSource, std::string> chosen_for(const std::vector<std::string>& command,
                                               const std::string& seed) {
    Target target{.spec = spec_for(command), .is_tracer_open = true};
    ::testing::internal::CaptureStderr();
    choose_tracer(target, std::array{Bytes(seed.begin(), seed.end())}, TakesPt::if_faster);
    return {target.source, ::testing::internal::GetCapturedStderr()};
}

TEST_F(OnSimulatedPmu, AutoLeavesPtAloneWhereItIsSlowerOrGivesOtherEdgesOrFailsItsSelfTest) {
    const std::vector<std::string> command{test_program("family")};
    // The model of the PMU steps the program, so it cannot be the faster one.
    EXPECT_THAT(chosen_for(command, "x"), Pair(soft, HasSubstr("pt gives the same edges at")));
    pmu_.faults.traces_nothing = true;
    EXPECT_THAT(chosen_for(command, "x"),
                Pair(soft, HasSubstr("self-test in fork mode gave no trace")));
    EXPECT_THROW(tracer_named("pt"), Error);
}

TEST_F(OnSimulatedPmu, AutoTakesPtForAProgramThatTheTranslatorRefuses) {
    EXPECT_THAT(chosen_for({test_program("family")}, "gs"), Pair(pt, HasSubstr("GS segment")));
}

TEST_F(OnSimulatedPmu, AResumeKeepsTheChoiceOfAutoWhileThatTracerWorks) {
    const CampaignRecord campaign{.tracer = "pt", .tracer_reason = "it was faster"};
    Target target{.is_tracer_open = true};
    keep_tracer(target, campaign);
    EXPECT_EQ(target.source, pt);
    EXPECT_EQ(target.source_reason, "it was faster");
    pmu_.faults.traces_nothing = true;
    target = {.is_tracer_open = true};
    keep_tracer(target, campaign);
    EXPECT_TRUE(target.is_tracer_open);
}

}  // namespace
}  // namespace branchfuzz::testing
