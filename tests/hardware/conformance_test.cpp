/// What must hold of `pt` and `bts` on any PMU. These tests use the simulated one, or with
/// BRANCHFUZZ_REAL_PMU set the machine's own: that is `scripts/test.sh --hardware`.
#include <gmock/gmock.h>

#include "tests/hardware/simulated_pmu.h"
#include "tests/support/tracing.h"
#include "tracer/sources/hardware/self_test.h"

namespace branchfuzz::testing {
namespace {

class Conformance : public ::testing::TestWithParam<LocalSource> {
protected:
    void SetUp() override {
        if (std::getenv("BRANCHFUZZ_REAL_PMU") == nullptr) {
            pmu_.emplace().faults.interrupts = 300;
        } else if (const auto problem = find_tracer_problem(GetParam())) {
            // Machines with PT often have BTS turned off.
            if (GetParam() == LocalSource::bts) GTEST_SKIP() << *problem;
            FAIL() << *problem;
        }
    }

    /// In each mode: counted several times, since the first runs of a server differ, and then in
    /// order.
    void expect_same_as_soft(const Words& command, const std::string& input = "input") {
        Recorder soft(modules_, false);
        soft.run(*make_local_tracer(LocalSource::soft, spec_for(command), modules_), input);
        ASSERT_FALSE(soft.edges.empty());
        for (const Mode mode : {Mode::fork, Mode::exec}) {
            const auto tracer = make_local_tracer(GetParam(), spec_for(command, mode), modules_);
            for (const bool ordered : {false, false, false, true}) {
                SCOPED_TRACE(std::string(name_of(mode)) + (ordered ? ", ordered" : ""));
                Recorder recorder(modules_, ordered);
                EXPECT_EQ(differences(soft.edges, recorder.run(*tracer, input).edges), "");
                EXPECT_EQ(describe(recorder.outcome), describe(soft.outcome));
                EXPECT_TRUE(recorder.outcome.trace_whole);
            }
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
    expect_same_as_soft({test_program("family"), "thread"});
}

TEST_P(Conformance, CoversChildren) {
    expect_same_as_soft({test_program("family"), "fork"});
    expect_same_as_soft({test_program("family"), "exec"});
}

TEST_P(Conformance, CoversALateLibrary) {
    expect_same_as_soft({test_program("family"), "dlopen"});
}

TEST_P(Conformance, CoversSignalHandlersAndTheWayToACrash) {
    expect_same_as_soft({test_program("family"), "signal"});
    expect_same_as_soft({test_program("family"), "crash"});
}

TEST_P(Conformance, GivesTheHistoryOfSoftPt) {
    const TargetSpec spec = spec_for({test_program("branches_pie")});
    const auto history = [&](LocalSource source) {
        return Recorder(modules_, true)
            .run(*make_local_tracer(source, spec, modules_), "Mc: 12")
            .branches;
    };
    EXPECT_TRUE(history(GetParam()) == history(LocalSource::soft_pt));
}

INSTANTIATE_TEST_SUITE_P(Hardware, Conformance,
                         ::testing::Values(LocalSource::pt, LocalSource::bts),
                         [](const auto& each) { return name_of(each.param); });

}  // namespace
}  // namespace branchfuzz::testing
