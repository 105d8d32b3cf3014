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
    [[nodiscard]] Wants wants() const override { return {.start_up = true}; }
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
    // Each also runs after the other.
    const ByteView half = seed.first(seed.size() / 2);
    std::vector<ByteView> inputs{seed, half, seed, half};
    timeout = std::min<Duration>(timeout, std::chrono::seconds(1));

    const std::vector<RunEnd> expected = endings_of(fresh, inputs, timeout);
    if (expected.empty()) return false;
    inputs.resize(expected.size());
    const auto differs = [&](Tracer& tracer) {
        return endings_of(tracer, inputs, timeout) != expected;
    };
    return differs(restored) && !differs(fresh) && differs(restored);
}

bool give_same_runs(Tracer& first, Tracer& second, std::span<const ByteView> inputs,
                    Duration timeout) {
    const std::vector<RunEnd> expected = endings_of(first, inputs, timeout);
    return !expected.empty() && endings_of(second, inputs, timeout) == expected;
}

}  // namespace branchfuzz
