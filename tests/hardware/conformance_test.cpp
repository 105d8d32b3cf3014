/// What must hold of `pt` and `bts` on any PMU. These tests use the simulated one, or with
/// BRANCHFUZZ_REAL_PMU set the machine's own: that is `scripts/test.sh --hardware`.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "tests/hardware/simulated_pmu.h"
#include "tests/support/tracing.h"
#include "tracer/base/error.h"
#include "tracer/sources/hardware/pmu.h"
#include "tracer/sources/hardware/self_test.h"

namespace branchfuzz::testing {
namespace {

class Conformance : public ::testing::TestWithParam<LocalSource> {
protected:
    void SetUp() override {
        if (std::getenv("BRANCHFUZZ_REAL_PMU") == nullptr) {
            pmu_.emplace().faults.interrupts = 300;
            return;
        }
        try {
            Pmu::find(PerfSystem::current(), GetParam() == LocalSource::pt
                                                 ? perf::TraceFormat::pt
                                                 : perf::TraceFormat::bts);
        } catch (const Error& error) {
            // Machines with PT often have BTS turned off. One that is offered must work.
            if (GetParam() == LocalSource::bts) GTEST_SKIP() << error.what();
            FAIL() << error.what();
        }
    }

    [[nodiscard]] std::string program() const {
        return pmu_ ? build_path("tests/branchfuzz-simulated").native()
                    : branchfuzz_command({}).front();
    }

    /// In each mode: counted several times, since the first runs of a server differ, and then in
    /// order.
    void expect_same_as_soft(const Words& command, const std::string& input) {
        Recorder soft(modules_, false);
        soft.run(*make_local_tracer(LocalSource::soft, spec_for(command), modules_), input);
        ASSERT_FALSE(soft.edges.empty());
        for (const Mode mode : {Mode::fork, Mode::exec, Mode::snapshot}) {
            const auto tracer = make_local_tracer(GetParam(), spec_for(command, mode), modules_);
            for (const bool ordered : {false, false, false, true}) {
                SCOPED_TRACE(std::string(name_of(mode)) + (ordered ? ", ordered" : ""));
                Recorder recorder(modules_, ordered);
                EXPECT_EQ(differences(soft.edges, recorder.run(*tracer, input).edges), "");
                EXPECT_EQ(describe(recorder.outcome), describe(soft.outcome));
                EXPECT_TRUE(recorder.outcome.trace_whole);
            }
            EXPECT_EQ(tracer->describe().mode, mode) << tracer->describe().mode_reason;
        }
    }

    std::optional<SimulatedPmu> pmu_;
    ModuleSet modules_;
};

TEST_P(Conformance, PassesTheSelfTest) {
    EXPECT_EQ(find_tracer_problem(GetParam()), std::nullopt);
}

TEST_P(Conformance, GivesTheEdgesOfSoftInReadelf) {
    expect_same_as_soft({"readelf", "-h", "-l", "-d", "@@"},
                        read_text(source_path("corpus/elf/library.elf")));
}

TEST_P(Conformance, GivesTheEdgesOfSoftInAStaticProgram) {
    expect_same_as_soft({test_program("branches_static")}, "Mc: the quick brown fox, 0123456789");
}

TEST_P(Conformance, CoversThreads) {
    expect_same_as_soft({test_program("family")}, "thread");
}

TEST_P(Conformance, CoversChildren) {
    expect_same_as_soft({test_program("family")}, "fork");
    expect_same_as_soft({test_program("family")}, "exec");
}

TEST_P(Conformance, CoversALateLibrary) {
    expect_same_as_soft({test_program("family")}, "dlopen");
}

TEST_P(Conformance, CoversSignalHandlersAndTheWayToACrash) {
    expect_same_as_soft({test_program("family")}, "signal");
    expect_same_as_soft({test_program("family")}, "crash");
}

TEST_P(Conformance, CoversAHarnessInEveryMode) {
    TargetSpec spec{.command = {test_program("libfamily_harness.so")},
                    .base_folder = "/",
                    .feed = &Feed::harness()};
    for (const Mode mode : {Mode::snapshot, Mode::persistent}) {
        // The simulated PMU's twin is a new process for each run, and repeats its constructors.
        if (pmu_ && mode == Mode::persistent) continue;
        spec.mode = mode;
        const auto soft = make_local_tracer(LocalSource::soft, spec, modules_);
        const auto tracer = make_local_tracer(GetParam(), spec, modules_);
        for (const char* input : {"thread", "a", "signal"}) {
            EXPECT_EQ(
                differences(
                    Recorder(modules_, false, Wants::StartUp::left_out).run(*soft, input).edges,
                    Recorder(modules_, false, Wants::StartUp::left_out).run(*tracer, input).edges),
                "");
        }
        EXPECT_EQ(tracer->describe().mode, mode);
    }
}

TEST_P(Conformance, GivesTheHistoryOfSoftPt) {
    const auto history = [&](LocalSource source, Mode mode) {
        const TargetSpec spec = spec_for({test_program("branches_pie")}, mode);
        return Recorder(modules_, true)
            .run(*make_local_tracer(source, spec, modules_), "Mc: 12")
            .history();
    };
    for (const Mode mode : {Mode::fork, Mode::snapshot})
        EXPECT_EQ(history(GetParam(), mode), history(LocalSource::soft_pt, mode)) << name_of(mode);
}

TEST_P(Conformance, TracesSixteenWorkersUnderTheUsualLimitOnLockedMemory) {
    constexpr std::size_t kWorkers = 16;
    const rlimit usual{8 << 20, 8 << 20};
    if (pmu_) {
        pmu_->lock_limit = usual.rlim_max;
    } else {
        // It may be lower already. Root is not bound by it.
        setrlimit(RLIMIT_MEMLOCK, &usual);
    }
    const TargetSpec spec = spec_for({test_program("family")});
    const EdgeMap truth = Recorder(modules_, false)
                              .run(*make_local_tracer(LocalSource::soft, spec, modules_), "x")
                              .edges;
    std::vector<std::unique_ptr<Tracer>> tracers;
    while (tracers.size() < events_of(kWorkers)) {
        tracers.push_back(make_local_tracer(GetParam(), spec, modules_, {.workers = kWorkers}));
        ASSERT_EQ(differences(truth, Recorder(modules_, false).run(*tracers.back(), "x").edges),
                  "");
    }
}

TEST_P(Conformance, CoversAProgramOnAnOverlay) {
    const TempFolder folder;
    for (const char* part : {"lower", "other", "merged"}) fs::create_directory(folder / part);
    fs::copy(test_program("family"), folder / "lower");
    folder.write("input", "signal");
    const auto edges_under = [&](const std::string& tracer) {
        return run({"unshare", "-rm", "sh", "-c",
                    R"(mount -t overlay -o lowerdir=lower:other none merged || exit 77; exec "$@")",
                    "sh", program(), "cov", "-i", "input", "--format", "edges", "--tracer", tracer,
                    "--mode", "fork", "--", "merged/family"},
                   folder.path());
    };
    const Finished soft = edges_under("soft");
    if (soft.status == 77 || soft.err.starts_with("unshare")) GTEST_SKIP() << soft.err;
    EXPECT_THAT(soft.out, ::testing::HasSubstr("family+0x"));
    EXPECT_EQ(edges_under(name_of(GetParam())).out, soft.out);
}

TEST_P(Conformance, WorksBesideTheOtherTracerOrNamesIt) {
    const auto running =
        make_local_tracer(GetParam(), spec_for({test_program("family")}), modules_);
    running->start();
    const LocalSource other = GetParam() == LocalSource::pt ? LocalSource::bts : LocalSource::pt;
    const std::optional<std::string> problem = find_tracer_problem(other);
    running->restart();
    if (const auto alone = find_tracer_problem(other)) GTEST_SKIP() << *alone;
    EXPECT_THAT(problem,
                ::testing::AnyOf(std::nullopt,
                                 ::testing::Optional(::testing::HasSubstr("the other tracer"))));
}

TEST_P(Conformance, ReadsARecordingOfPerfWithNoGapWhereItsBufferWraps) {
    if (pmu_) GTEST_SKIP() << "perf needs a real PMU";
    const TempFolder folder;
    const Finished recorded =
        run({"perf", "record", "-e", "intel_" + name_of(GetParam()) + "//u", "-m", ",256",
             "--per-thread", "--", test_program("family"), "long"},
            folder.path());
    ASSERT_EQ(recorded.status, 0) << recorded.err;
    if (recorded.err.find("lost") != std::string::npos) GTEST_SKIP() << recorded.err;
    const Finished read =
        run({program(), "cov", "--trace", "perf.data", "--format", "edges"}, folder.path());
    EXPECT_THAT(read.out, ::testing::HasSubstr(" 50000\n"));
    EXPECT_THAT(read.err, ::testing::Not(::testing::HasSubstr("gap")));
}

INSTANTIATE_TEST_SUITE_P(Hardware, Conformance,
                         ::testing::Values(LocalSource::pt, LocalSource::bts),
                         [](const auto& each) { return name_of(each.param); });

}  // namespace
}  // namespace branchfuzz::testing
