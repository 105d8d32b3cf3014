#include <gtest/gtest.h>

#include "tests/support/tracing.h"

namespace branchfuzz::testing {
namespace {

const Words kReadelf{"readelf", "-a", "@@"};

TEST(SoftPt, GivesTheEdgesOfSoftCountedAndInOrder) {
    const std::string input = read_text(source_path("corpus/elf/library.elf"));
    TargetSpec spec = spec_for(kReadelf);
    spec.modules = {"*"};
    ModuleSet modules;
    const EdgeMap expected = Recorder(modules, false)
                                 .run(*make_local_tracer(LocalSource::soft, spec, modules), input)
                                 .edges;
    const auto tracer = make_local_tracer(LocalSource::soft_pt, spec, modules);
    for (const bool ordered : {false, true}) {
        Recorder recorder(modules, ordered);
        EXPECT_EQ(differences(expected, recorder.run(*tracer, input).edges), "");
        EXPECT_TRUE(recorder.outcome.trace_whole);
    }
}

TEST(SoftPt, ReplaysTheRunThatItHasJustCounted) {
    struct Asker final : TraceSink {
        Asker(Tracer& asked, TraceSink& told) : tracer(asked), listener(told) {}
        bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                        const EdgeCounts& /*counts*/) override {
            return tracer.replay_last_run(listener);
        }
        Tracer& tracer;
        TraceSink& listener;
    };
    const std::string input = read_text(source_path("corpus/elf/library.elf"));
    ModuleSet modules;
    const auto tracer = make_local_tracer(LocalSource::soft_pt, spec_for(kReadelf), modules);
    Recorder replayed(modules, true);
    Asker asker(*tracer, replayed);
    const ByteView bytes = as_bytes(input);
    tracer->run({&bytes, 1}, std::chrono::seconds(60), asker);
    ASSERT_GT(replayed.branches.size(), 1000U);
    EXPECT_TRUE(replayed.branches == Recorder(modules, true).run(*tracer, input).branches);
}

}  // namespace
}  // namespace branchfuzz::testing
