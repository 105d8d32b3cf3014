/// `pt` and `bts` in snapshot mode, where the trace of the native CPU is read at its door.
#include "tests/hardware/fixture.h"
#include "tests/support/property.h"
#include "tracer/base/error.h"
#include "tracer/sources/hardware/filter_plan.h"

namespace branchfuzz::testing {
namespace {

using ::testing::HasSubstr;
using enum LocalSource;

class OnNativeCpu : public PmuFixture {
protected:
    OnNativeCpu() : PmuFixture(Mode::snapshot) {}

    static std::vector<std::uint32_t> numbers_of(const Recorder& run, Event::Kind kind) {
        std::vector<std::uint32_t> numbers;
        for (const Event& event : run.events) {
            const bool repeats =
                kind == Event::Kind::thread && !numbers.empty() && numbers.back() == event.number;
            if (event.kind == kind && !repeats) numbers.push_back(event.number);
        }
        return numbers;
    }
};

TEST_F(OnNativeCpu, TheRuntimeMakesNoEdgeAndNoGapWhenEveryInstructionIsTraced) {
    pmu_.steps_all = true;
    pmu_.faults.interrupts = 50;
    pmu_.files[kFilterCount] = "0";
    TargetSpec spec = spec_for({test_program("family")}, Mode::snapshot);
    // The runtime has a C library too.
    spec.modules = {"family", "libc.so"};
    spec.repeatable = false;
    for (const LocalSource source : {pt, bts}) {
        const auto traced = make_local_tracer(source, spec, modules_);
        const Recorder counted = record(*traced, "signal");
        const Recorder ordered = record(*traced, "signal", true);
        EXPECT_TRUE(counted.outcome.trace_whole && ordered.outcome.trace_whole);
        EXPECT_THAT(counted.edges, ::testing::Contains(::testing::Key(HasSubstr("libc.so"))));
        EXPECT_EQ(differences(counted.edges, ordered.edges), "");
        spec.modules.pop_back();
        expect_true_edges(*make_local_tracer(source, spec, modules_), "thread");
        spec.modules.emplace_back("libc.so");
    }
}

TEST_F(OnNativeCpu, ThreadsAndSignalsAreThoseOfSoftPt) {
    for (const char* way : {"thread", "signal", "crash"}) {
        const Recorder truth = record(*tracer(soft_pt), way, true);
        for (const LocalSource source : {pt, bts}) {
            const Recorder run = record(*tracer(source), way, true);
            EXPECT_EQ(run.history(), truth.history()) << way;
            for (const Event::Kind kind : {Event::Kind::thread, Event::Kind::signal})
                EXPECT_EQ(numbers_of(run, kind), numbers_of(truth, kind)) << way;
        }
    }
}

TEST_F(OnNativeCpu, OneEventServesManyRunsAcrossTheEndOfItsBuffer) {
    for (const LocalSource source : {pt, bts}) {
        // The buffer holds a whole run, so a reader that is late loses nothing; but not a hundred.
        pmu_.lock_limit = source == pt ? 256 << 10 : 2 << 20;
        const auto traced = tracer(source);
        const EdgeMap first = record(*traced, "signal").edges;
        const std::size_t opened = pmu_.counts.opened;
        for (int i = 0; i < 100; ++i)
            ASSERT_EQ(differences(first, record(*traced, "signal").edges), "");
        EXPECT_EQ(pmu_.counts.opened, opened);
    }
}

TEST_F(OnNativeCpu, FiltersHoldTheDoorAndFollowALateLibrary) {
    for (const std::size_t available : {3, 2, 1}) {
        pmu_.files[kFilterCount] = std::to_string(available);
        const auto traced = tracer(pt);
        expect_true_edges(*traced, "signal");
        EXPECT_EQ(pmu_.counts.filters, std::min<std::size_t>(available, 2));
        expect_true_edges(*traced, "dlopen");
        EXPECT_EQ(pmu_.counts.filters, available);
    }
}

TEST_F(OnNativeCpu, LostTraceMakesNoEdgeWhereverItIsLost) {
    pmu_.faults.overflows = pmu_.faults.partial_records = 1;
    for (const LocalSource source : {pt, bts}) {
        const auto traced = tracer(source);
        for (int round = 0; round < 6; ++round) expect_loss(*traced, "thread", round % 2 == 1);
    }
}

TEST_F(OnNativeCpu, ARunWithNoTraceIsNotWholeAndSeveralAreAnError) {
    pmu_.faults.traces_nothing = true;
    for (const LocalSource source : {pt, bts}) {
        const auto traced = tracer(source);
        expect_loss(*traced, "signal");
        EXPECT_THAT([&] { record(*traced, "signal"); },
                    ::testing::ThrowsMessage<Error>(HasSubstr("no trace for 6 runs")));
    }
}

TEST_F(OnNativeCpu, AProgramMayHaveAGsSegment) {
    const auto traced = tracer(pt);
    const Recorder run = record(*traced, "gs");
    EXPECT_EQ(describe(run.outcome), "exited with status 0");
    // Of the 23 rounds that it reads there, 15 add nothing.
    EXPECT_THAT(run.edges, ::testing::Contains(::testing::Pair(::testing::_, 15)));
    EXPECT_EQ(traced->describe().mode, Mode::snapshot);
}

TEST_F(OnNativeCpu, ARunThatTheRuntimeRefusesIsMadeAgainUnderTheSupervisor) {
    const auto untraced = tracer(native);
    EXPECT_EQ(record(*untraced, "step").outcome.status, SIGTRAP);
    EXPECT_EQ(untraced->describe().mode, Mode::fork);
    EXPECT_EQ(untraced->describe().mode_reason, "it single-steps itself");
}

TEST(SnapshotsUnderHardware, AreKeptByAProgramThatReadsAClock) {
    const TempFolder folder;
    folder.write("in/a", "clock");
    const Finished covered = run({build_path("tests/branchfuzz-simulated"), "cov", "-i", "in",
                                  "-j1", "--tracer", "pt", "--", test_program("family")},
                                 folder.path());
    ASSERT_EQ(covered.status, 0) << covered.err;
    EXPECT_THAT(covered.err, ::testing::Not(HasSubstr("fork")));
}

TEST(WithoutDispatch, TheModeIsForkWithTheReason) {
    const TempFolder folder;
    folder.write("in/a", "signal");
    const Finished fuzzed =
        run({test_program("older_kernel"), "dispatch", build_path("tests/branchfuzz-simulated"),
             "fuzz", "-i", "in", "-o", "out", "-j1", "-E", "20", "--tracer", "pt", "--mode",
             "snapshot", "--", test_program("family")},
            folder.path());
    ASSERT_EQ(fuzzed.status, 0) << fuzzed.err;
    EXPECT_THAT(fuzzed.err, ::testing::AllOf(HasSubstr("in fork mode"),
                                             HasSubstr("lacks Syscall User Dispatch")));
}

TEST(FilterPlan, HoldsAllThatIsRequiredInAsFewBytesAsItsFiltersAllow) {
    EXPECT_TRUE(rc::check([] {
        FilterPlan plan;
        std::set<std::uint64_t> required;
        for (int left = any_between(1, 12); left > 0; --left) {
            const std::uint64_t start = any_between(0, 200);
            const std::uint64_t size = any_between(1, 20);
            plan.require(start, size);
            for (std::uint64_t at = start; at < start + size; ++at) required.insert(at);
        }
        const std::size_t count = any_between(1, 4);
        const FilterPlan::Ranges filters = plan.fit(count);
        RC_ASSERT(filters.size() <= count && plan.is_held_by(filters));

        std::multiset<std::uint64_t, std::greater<>> gaps;
        for (auto at = std::next(required.begin()); at != required.end(); ++at)
            gaps.insert(*at - *std::prev(at) - 1);
        std::uint64_t least = *required.rbegin() - *required.begin() + 1;
        for (std::size_t i = 1; i < count && !gaps.empty(); ++i)
            least -= gaps.extract(gaps.begin()).value();
        for (const auto& [start, end] : filters) least -= end - start;
        RC_ASSERT(least == 0U);
        plan.require(300, 1);
        RC_ASSERT(!plan.is_held_by(filters));
    }));
}

}  // namespace
}  // namespace branchfuzz::testing
