#pragma once

#include <gmock/gmock.h>

#include "tests/hardware/simulated_pmu.h"
#include "tests/support/tracing.h"
#include "tracer/sources/hardware/self_test.h"

namespace branchfuzz::testing {

inline const std::string kFilterCount = SimulatedPmu::kPtFolder + std::string("nr_addr_filters");

/// Runs programs/family.c on the simulated PMU, in one mode.
class PmuFixture : public ::testing::Test {
protected:
    explicit PmuFixture(Mode mode) : mode_(mode) {}

    std::unique_ptr<Tracer> tracer(LocalSource source) {
        return make_local_tracer(source, spec_for({test_program("family")}, mode_), modules_);
    }
    Recorder record(Tracer& under, const std::string& input, bool ordered = false) {
        return Recorder(modules_, ordered).run(under, input);
    }
    void expect_true_edges(Tracer& under, const std::string& input, bool ordered = false) {
        const Recorder run = record(under, input, ordered);
        EXPECT_EQ(differences(record(*tracer(LocalSource::soft), input).edges, run.edges), "");
        EXPECT_TRUE(run.outcome.trace_whole);
    }
    void expect_loss(Tracer& under, const std::string& input, bool ordered = false) {
        const Recorder run = record(under, input, ordered);
        const EdgeMap truth = record(*tracer(LocalSource::soft), input).edges;
        for (const auto& [edge, count] : run.edges) EXPECT_LE(count, truth.at(edge)) << edge;
        EXPECT_FALSE(run.outcome.trace_whole);
    }
    static std::string problem(LocalSource source) {
        return find_tracer_problem(source).value_or("");
    }

    Mode mode_;
    SimulatedPmu pmu_;
    ModuleSet modules_;
};

}  // namespace branchfuzz::testing
