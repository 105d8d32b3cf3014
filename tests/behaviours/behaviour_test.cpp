/// Runs each program of programs/ several times, under every tracer and in every mode.
///
/// A program checks itself, and by default must exit 0. Lines at its top say what else must hold:
///
///   // ends: X         a status, a signal, `stack overflow`, `timeout`, `killed server`,
///                      or `refused`
///   // counts: N...    some edge is taken exactly N times
///   // edges: vary     without it, every run under every tracer has the same edges and counts
///   // output: native  it prints what it prints when it runs on its own
///   // output: repeats it prints the same in every run
///   // mode: exec      it cannot be forked at its entry point, but a snapshot can hold it
///   // mode: snapshot  its runs can be restored from one
///   // tracers: translated
///   // native: X       it does not hold on the native CPU, because X
///   // preempted: by a timer   on the native CPU, its edges depend on where that happens
///   // stepping: slow  the simulated PMU traces it only if BRANCHFUZZ_SLOW_TESTS is set
///   // arguments: ...  // library: NAME  // build: FLAGS
#include <gmock/gmock.h>

#include <fstream>
#include <set>
#include <sstream>

#include "tests/hardware/simulated_pmu.h"
#include "tests/support/tracing.h"

namespace branchfuzz::testing {
namespace {

using namespace std::chrono_literals;
using Expectations = std::map<std::string, std::string>;

const fs::path kPrograms = source_path("tests/behaviours/programs");

Words behaviour_names() {
    std::set<std::string> names;
    for (const auto& entry : fs::directory_iterator(kPrograms)) names.insert(entry.path().stem());
    return {names.begin(), names.end()};
}

Expectations expectations_of(const std::string& name) {
    Expectations expected{{"ends", "0"}};
    std::ifstream source(kPrograms / (name + ".c"));
    for (std::string line; std::getline(source, line) && line.starts_with("// ");) {
        const std::size_t colon = line.find(": ");
        // Prose has more than one word before any colon.
        if (colon == std::string::npos || line.find_first_of(" (", 3) < colon) continue;
        const std::string key = line.substr(3, colon - 3);
        EXPECT_THAT(
            key, ::testing::AnyOf("ends", "counts", "edges", "output", "mode", "tracers", "native",
                                  "preempted", "stepping", "arguments", "library", "build"));
        expected[key] = line.substr(colon + 2);
    }
    EXPECT_THAT(expected["mode"], ::testing::AnyOf("", "exec", "snapshot"));
    EXPECT_THAT(expected["edges"], ::testing::AnyOf("", "vary"));
    EXPECT_THAT(expected["output"], ::testing::AnyOf("", "native", "repeats"));
    return expected;
}

std::string ending_of(const Outcome& outcome) {
    switch (outcome.kind) {
        case Outcome::Kind::exited: return std::to_string(outcome.status);
        case Outcome::Kind::crashed:
            return outcome.crash.stack_overflow ? "stack overflow"
                                                : signal_name(outcome.crash.signal);
        case Outcome::Kind::timed_out: return "timeout";
        case Outcome::Kind::killed_server: return "killed server";
        case Outcome::Kind::refused: break;
    }
    return "refused";
}

/// A program that never uses its input would have its snapshot at its exit, and so restore nothing.
enum class FirstUse : std::uint8_t { programs_own, before_main };

class Behaviour : public ::testing::TestWithParam<std::string> {
protected:
    Behaviour() {
        if (!expected_["arguments"].empty()) command_.push_back(expected_["arguments"]);
        if (expected_["output"] == "native") output_ = run(command_, TempFolder().path()).out;
    }

    void check_under(LocalSource source, Mode mode, FirstUse first_use = FirstUse::programs_own) {
        const TempFolder folder;
        TargetSpec spec = spec_for(command_, mode);
        const bool stops = expected_["ends"] == "timeout";
        spec.environment.emplace_back(first_use == FirstUse::before_main ? "FIRST_LOOK=0"
                                                                         : "FIRST_LOOK=2");
        if (stops) spec.snapshot_patience = 200ms;
        if (!expected_["output"].empty()) spec.stdout_file = folder / "output";
        ModuleSet modules;
        const auto tracer = make_local_tracer(source, spec, modules, {.core = sched_getcpu()});
        tracer->start();
        const Tracer::Description description = tracer->describe();
        SCOPED_TRACE(description.name() + ' ' + name_of(description.mode) +
                     (first_use == FirstUse::before_main ? ", from before main" : ""));
        if (mode != Mode::snapshot) {
            EXPECT_EQ(description.mode, expected_["mode"] == "exec" ? Mode::exec : mode);
        }
        EXPECT_EQ(description.mode_reason.empty(), description.mode == mode);

        // The second run has a warm cache, and the leavings of the first. The third is libipt's.
        for (int round = 0; round < (description.gives_order && !stops ? 3 : 2); ++round) {
            SCOPED_TRACE(round);
            Recorder recorder(modules, round == 2);
            recorder.run(*tracer, "input", stops ? 100ms : 60s);
            ASSERT_EQ(ending_of(recorder.outcome), expected_["ends"]);
            if (source != LocalSource::native && !stops) check_edges(recorder);
            // To try its filters, `pt` makes its first run twice.
            if (source == LocalSource::pt && round == 0) {
                folder.write("output", "");
            } else if (!spec.stdout_file.empty()) {
                check_output(spec.stdout_file);
            }
        }
        const bool is_restored = expected_["mode"] == "exec" || expected_["mode"] == "snapshot";
        if (mode == Mode::snapshot && is_restored && first_use == FirstUse::programs_own) {
            EXPECT_EQ(tracer->describe().mode, Mode::snapshot) << tracer->describe().mode_reason;
        }
    }

    Expectations expected_ = expectations_of(GetParam());
    std::optional<std::string> output_;

private:
    void check_edges(const Recorder& recorder) {
        if (expected_["ends"] == "killed server" || expected_["ends"] == "refused") return;
        EXPECT_TRUE(recorder.outcome.trace_whole);
        std::istringstream counts(expected_["counts"]);
        for (std::uint64_t count = 0; counts >> count;) {
            EXPECT_THAT(recorder.edges, ::testing::Contains(::testing::Pair(::testing::_, count)));
        }
        // How deep a stack goes depends on what the process started with.
        if (expected_["edges"] == "vary" || expected_["ends"] == "stack overflow") return;
        if (!edges_) edges_ = recorder.edges;
        EXPECT_EQ(differences(*edges_, recorder.edges), "");
    }

    void check_output(const fs::path& file) {
        const std::string output = read_text(file);
        fs::resize_file(file, 0);
        if (!output_) output_ = output;
        EXPECT_NE(output, "");
        EXPECT_EQ(output, *output_);
    }

    Words command_{test_program(GetParam())};
    std::optional<EdgeMap> edges_;
};

TEST_P(Behaviour, Holds) {
    for (const Mode mode : {Mode::fork, Mode::exec}) {
        check_under(LocalSource::soft, mode);
        check_under(LocalSource::soft_pt, mode);
        if (expected_["tracers"] != "translated") check_under(LocalSource::native, mode);
    }
    check_under(LocalSource::soft, Mode::snapshot);
    check_under(LocalSource::soft_pt, Mode::snapshot);
    check_under(LocalSource::soft, Mode::snapshot, FirstUse::before_main);
}

TEST_P(Behaviour, HoldsOnTheNativeCpu) {
    if (!expected_["native"].empty()) GTEST_SKIP() << expected_["native"];
    check_under(LocalSource::native, Mode::snapshot);
    check_under(LocalSource::native, Mode::snapshot, FirstUse::before_main);
}

TEST_P(Behaviour, HasTheEdgesOfSoftUnderHardwareTracers) {
    if (!expected_["native"].empty()) GTEST_SKIP() << expected_["native"];
    if (!expected_["stepping"].empty() && std::getenv("BRANCHFUZZ_SLOW_TESTS") == nullptr)
        GTEST_SKIP() << "it takes long to step; set BRANCHFUZZ_SLOW_TESTS";
    if (!expected_["preempted"].empty()) expected_["edges"] = "vary";
    const FirstUse first_use =
        expected_["mode"].empty() ? FirstUse::before_main : FirstUse::programs_own;
    SimulatedPmu pmu;
    pmu.faults.interrupts = 300;
    check_under(LocalSource::soft, Mode::snapshot, first_use);
    // The translator's clock also moves with branches.
    if (expected_["output"] == "repeats") output_.reset();
    check_under(LocalSource::pt, Mode::snapshot, first_use);
    check_under(LocalSource::bts, Mode::snapshot, first_use);
}

INSTANTIATE_TEST_SUITE_P(Each, Behaviour, ::testing::ValuesIn(behaviour_names()),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace branchfuzz::testing
