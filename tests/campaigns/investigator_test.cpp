#include "engine/fuzz/investigator.h"

#include <gtest/gtest.h>

#include "tests/support/tracing.h"

namespace branchfuzz::testing {
namespace {

/// Counts the runs of another tracer.
class CountingTracer final : public Tracer {
public:
    CountingTracer(std::unique_ptr<Tracer> tracer, std::size_t& runs)
        : tracer_(std::move(tracer)), runs_(runs) {}

    void start() override { tracer_->start(); }
    [[nodiscard]] Description describe() const override { return tracer_->describe(); }
    void run_batch(const Batch& batch, TraceSink& sink) override {
        runs_ += batch.inputs.size();
        tracer_->run_batch(batch, sink);
    }
    [[nodiscard]] std::vector<std::string> modules_seen() const override {
        return tracer_->modules_seen();
    }

private:
    std::unique_ptr<Tracer> tracer_;
    std::size_t& runs_;
};

TEST(Investigator, TracesABugOnceThoughItsRunsTimeOutBeforeTheyCrash) {
    const TempFolder out;
    const CampaignOptions options;
    CampaignFolder folder(out.path(), {}, {});
    ModuleSet modules;
    const Symbolizer symbolizer(modules);
    Progress progress(options, folder);
    Findings findings(folder, modules, progress);
    const auto tracer_of = [&](LocalSource source, Mode mode) {
        return make_local_tracer(source, spec_for({test_program("planted_bugs")}, mode), modules);
    };
    std::size_t traced_runs = 0;
    ExaminerTracers tracers{
        std::make_unique<ErrorTail>(), tracer_of(LocalSource::native, Mode::exec),
        std::make_unique<CountingTracer>(tracer_of(LocalSource::soft_pt, Mode::fork), traced_runs)};
    Investigator investigator({std::move(tracers), modules, symbolizer}, options, progress,
                              findings);
    const auto timed = tracer_of(LocalSource::soft, Mode::fork);
    const auto time_out = [&](std::string_view input) {
        const Outcome outcome{.kind = Outcome::Kind::timed_out};
        // With no new edge, it waits for its turn.
        EXPECT_FALSE(investigator.investigate(as_bytes(input), {outcome, {}, *timed}, {}, {}));
        const auto waiting = findings.slow_inputs.take(std::chrono::hours(1), 1);
        ASSERT_TRUE(waiting);
        investigator.finish_timeout(waiting.value_or(SlowInputs::Item{}).data, {}, {});
    };

    for (const char* overflow : {"o0", "o1", "o2", "o0"}) time_out(overflow);
    EXPECT_EQ(traced_runs, 1U);
    EXPECT_EQ(findings.crashes().size(), 1U);

    time_out("n0");
    EXPECT_EQ(findings.crashes().size(), 2U);
}

}  // namespace
}  // namespace branchfuzz::testing
