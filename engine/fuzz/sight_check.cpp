#include "engine/fuzz/sight_check.h"

#include <algorithm>

#include "engine/mutate/input_size.h"
#include "tracer/base/error.h"
#include "tracer/base/log.h"

namespace branchfuzz {

void SightCheck::tick(ByteView input, Duration timeout) {
    constexpr std::uint64_t kJobsBetweenChecks = 32;
    constexpr int kRestarts = 2;
    if (jobs_++ % kJobsBetweenChecks != 0) return;
    const Tracer::Description tracer = tracer_.describe();
    if (tracer.kind != TracerKind::pt && tracer.kind != TracerKind::bts) return;
    if (edges_ == 0) {
        if (input.size() > kLargestSmallInput) return;
        input_.assign(input.begin(), input.end());
        edges_ = count_edges(timeout).value_or(0);
        return;
    }
    for (int restarts = 0;; ++restarts) {
        const std::size_t edges = count_edges(timeout).value_or(edges_);
        // With real clocks and threads, some may come and go.
        if (2 * edges >= edges_) return;
        if (restarts == kRestarts) {
            throw Error(
                "an input that had {} edges under {} now has {}, also in a new process.\nIf the "
                "program has not changed its ways, a hypervisor or a debugger may be using the "
                "hardware. Resume with --tracer soft.",
                edges_, tracer.name(), edges);
        }
        if (restarts == 0)
            warn(
                fmt::format("{} has lost sight of the target, and is started anew", tracer.name()));
        tracer_.restart();
    }
}

std::optional<std::size_t> SightCheck::count_edges(Duration timeout) {
    struct Counter final : TraceSink {
        bool on_run_end(std::size_t /*index*/, const Outcome& outcome,
                        const EdgeCounts& run) override {
            if (outcome.has_exited() && outcome.trace_whole)
                edges = run.counts.size() - std::ranges::count(run.counts, 0U);
            return true;
        }
        std::optional<std::size_t> edges;
    } counter;
    const ByteView input = input_;
    tracer_.run({&input, 1}, timeout, counter);
    return counter.edges;
}

}  // namespace branchfuzz
