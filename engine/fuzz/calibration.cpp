#include "engine/fuzz/calibration.h"

#include <map>

#include "engine/fuzz/target_check.h"
#include "tracer/base/files.h"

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

void calibrate_snapshots(CampaignState& state, std::deque<Worker>& workers) {
    const CampaignOptions& options = state.options;
    Tracer& restored = workers.front().tracer();
    if (!options.make_fresh_tracer || restored.describe().mode != "snapshot") return;
    const InputFile* const file = first_usable_input(state);
    const Bytes seed = file != nullptr ? read_file(file->path, options.largest_input) : Bytes{'0'};
    // Each also runs after the other.
    const ByteView half = ByteView(seed).first(seed.size() / 2);
    std::vector<ByteView> inputs{seed, half, seed, half};
    const Duration timeout = std::min<Duration>(options.timeout, std::chrono::seconds(1));

    const std::unique_ptr<Tracer> fresh = options.make_fresh_tracer();
    const std::vector<RunEnd> expected = endings_of(*fresh, inputs, timeout);
    if (expected.empty()) return;
    inputs.resize(expected.size());
    const auto differs = [&](Tracer& tracer) {
        return endings_of(tracer, inputs, timeout) != expected;
    };
    if (!differs(restored) || differs(*fresh) || !differs(restored)) return;
    for (const Worker& worker : workers)
        worker.tracer().give_up_snapshots(
            "its runs from a snapshot take other edges than fresh ones");
}

}  // namespace branchfuzz
