#include "engine/feedback/snapshot_check.h"

#include <algorithm>
#include <map>

namespace branchfuzz {
namespace {

struct RunEnd {
    bool operator==(const RunEnd&) const = default;

    Outcome::Kind kind;
    int status;
    std::map<Edge, std::uint32_t> edges;
};

struct Collector final : TraceSink {
    [[nodiscard]] Wants wants() const override { return Wants::counts(Wants::StartUp::included); }
    bool on_run_end(std::size_t /*index*/, const Outcome& outcome, const EdgeCounts& run) override {
        RunEnd& ending = endings.emplace_back(RunEnd{outcome.kind, outcome.status});
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
            if (run.counts[i] != 0) ending.edges[run.edges[i]] += run.counts[i];
        }
        return outcome.kind == Outcome::Kind::exited;
    }

    std::vector<RunEnd> endings;
};

/// Up to the first that does not exit.
std::vector<RunEnd> endings_of(Tracer& tracer, std::span<const ByteView> inputs, Duration timeout) {
    Collector collector;
    tracer.run(inputs, timeout, collector);
    if (collector.endings.back().kind != Outcome::Kind::exited) collector.endings.pop_back();
    return collector.endings;
}

}  // namespace

bool do_snapshots_differ(Tracer& restored, Tracer& fresh, ByteView seed, Duration timeout) {
    timeout = std::min<Duration>(timeout, std::chrono::seconds(1));
    const Tracer::Description description = restored.describe();
    const auto run = [&](Tracer& tracer, std::span<const ByteView> inputs) {
        std::vector<RunEnd> endings = endings_of(tracer, inputs, timeout);
        // Only a fresh run ends with the launcher's status.
        for (RunEnd& ending : endings)
            ending.status = description.follows_child ? 0 : ending.status;
        return endings;
    };
    // Each fresh run repeats the start-up.
    const bool starts_slowly = description.start_up_time > std::chrono::milliseconds(250);
    std::vector<ByteView> inputs{seed};
    if (!starts_slowly) inputs.push_back(seed.first(seed.size() / 2));

    const std::vector<RunEnd> expected = run(fresh, inputs);
    if (expected.empty()) return false;
    inputs.resize(expected.size());
    // The second time, each runs after the other.
    const auto differs = [&](Tracer& tracer) {
        return run(tracer, inputs) != expected || run(tracer, inputs) != expected;
    };
    return differs(restored) && !differs(fresh) && differs(restored);
}

bool give_same_runs(Tracer& first, Tracer& second, std::span<const ByteView> inputs,
                    Duration timeout) {
    const std::vector<RunEnd> expected = endings_of(first, inputs, timeout);
    return !expected.empty() && endings_of(second, inputs, timeout) == expected;
}

}  // namespace branchfuzz
