#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/corpus_runner.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

inline bool is_arrival(const Edge& edge) {
    return edge.from.is_outside();
}

struct EdgeCoverage {
    Edge edge;
    /// Summed over the inputs.
    std::uint64_t count = 0;
    std::uint32_t inputs = 0;
    /// Of inputs of one size, the first.
    std::uint32_t smallest_input = 0;
};

struct InputCoverage : InputResult {
    std::uint32_t edges = 0;
    /// Those that no other input has.
    std::uint32_t unique_edges = 0;
};

/// What the runs of a corpus add up to.
struct CorpusCoverage {
    [[nodiscard]] std::span<const EdgeCoverage> edges_from(Location branch) const;
    /// Null if no input took it.
    [[nodiscard]] const EdgeCoverage* find(const Edge& edge) const;
    /// Of two inputs of one size, the first.
    [[nodiscard]] std::uint32_t smaller(std::uint32_t input, std::uint32_t other) const;

    std::vector<InputCoverage> inputs;
    /// In order of `edge`.
    std::vector<EdgeCoverage> edges;
    std::vector<EdgeCoverage> arrivals;
};

/// In order of module name and offset. Ids depend on which worker came first, so they must not
/// decide it.
std::vector<const EdgeCoverage*> in_report_order(const std::vector<EdgeCoverage>& edges,
                                                 const ModuleSet& modules);

class CoverageTally {
public:
    void add(const Run& run);
    [[nodiscard]] CorpusCoverage finish(std::vector<InputResult> results) const;

private:
    /// All that `add` touches for a hit, which it does for every edge of every run.
    struct Sum {
        std::uint64_t count = 0;
        /// Of the smallest input: its size in the upper half, and its position in the lower.
        std::uint64_t least_rank = UINT64_MAX;
        std::uint32_t inputs = 0;
        bool is_decision = false;
    };

    std::vector<Edge> edges_;
    std::vector<Sum> sums_;
    std::vector<std::uint32_t> edges_by_input_;
};

}  // namespace branchfuzz
