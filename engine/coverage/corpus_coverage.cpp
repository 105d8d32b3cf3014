#include "engine/coverage/corpus_coverage.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>

namespace branchfuzz {
namespace {

/// Sums one tracer's runs, in that tracer's order of edges.
struct Sum final : TraceSink {
    [[nodiscard]] Wants wants() const override { return {.start_up = true}; }

    bool on_run_end(std::size_t /*index*/, const Outcome& outcome, const EdgeCounts& run) override {
        edges.insert(edges.end(), run.edges.begin() + std::ssize(edges), run.edges.end());
        totals.resize(edges.size());
        for (std::size_t i = 0; i < run.counts.size(); ++i) totals[i] += run.counts[i];
        last_outcome = outcome;
        return true;
    }

    void add_to(CorpusCoverage& coverage) const {
        for (std::size_t i = 0; i < edges.size(); ++i) {
            if (totals[i] != 0) coverage.edges[edges[i]] += totals[i];
        }
    }

    std::vector<Edge> edges;
    std::vector<std::uint64_t> totals;
    Outcome last_outcome;
};

}  // namespace

CorpusCoverage measure_corpus(const std::vector<InputFile>& files, std::size_t largest,
                              const std::vector<std::unique_ptr<Tracer>>& tracers,
                              Duration timeout) {
    CorpusCoverage coverage;
    for (const InputFile& file : files) coverage.inputs.push_back({file, std::nullopt});
    std::vector<Sum> sums(tracers.size());
    std::atomic<std::size_t> next{0};

    const auto work = [&](std::size_t worker) {
        for (std::size_t index = next++; index < files.size(); index = next++) {
            const std::optional<Bytes> data = read_input(files[index], largest);
            if (!data) continue;
            const ByteView input = *data;
            tracers[worker]->run({&input, 1}, timeout, sums[worker]);
            coverage.inputs[index].outcome = sums[worker].last_outcome;
        }
    };
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, tracers.size());
    tbb::task_arena(static_cast<int>(tracers.size())).execute([&] {
        tbb::parallel_for(std::size_t{0}, tracers.size(), work, tbb::simple_partitioner());
    });

    for (const Sum& sum : sums) sum.add_to(coverage);
    return coverage;
}

CorpusCoverage measure_recording(const InputFile& file,
                                 const std::function<void(TraceSink&)>& play) {
    Sum sum;
    play(sum);
    CorpusCoverage coverage{.inputs = {{file, sum.last_outcome}}};
    sum.add_to(coverage);
    return coverage;
}

}  // namespace branchfuzz
