#include "engine/coverage/corpus_coverage.h"

#include <algorithm>

namespace branchfuzz {

std::span<const EdgeCoverage> CorpusCoverage::edges_from(Location branch) const {
    return std::ranges::equal_range(edges, branch, {},
                                    [](const EdgeCoverage& each) { return each.edge.from; });
}

const EdgeCoverage* CorpusCoverage::find(const Edge& edge) const {
    const auto found = std::ranges::lower_bound(edges, edge, {}, &EdgeCoverage::edge);
    return found != edges.end() && found->edge == edge ? &*found : nullptr;
}

std::uint32_t CorpusCoverage::smaller(std::uint32_t input, std::uint32_t other) const {
    return std::pair(inputs[input].file.size, input) < std::pair(inputs[other].file.size, other)
               ? input
               : other;
}

std::vector<const EdgeCoverage*> in_report_order(const std::vector<EdgeCoverage>& edges,
                                                 const ModuleSet& modules) {
    std::vector<const EdgeCoverage*> sorted;
    sorted.reserve(edges.size());
    for (const EdgeCoverage& each : edges) sorted.push_back(&each);
    const auto key = [&](Location location) {
        return std::pair(
            location.is_outside() ? std::string_view() : modules.at(location.module).name,
            location.offset);
    };
    std::ranges::sort(sorted, {}, [&](const EdgeCoverage* each) {
        return std::tuple(key(each->edge.from), key(each->edge.to), each->count);
    });
    return sorted;
}

void CoverageTally::add(const Run& run) {
    for (const Edge& edge : run.edges.subspan(edges_.size())) {
        edges_.push_back(edge);
        sums_.push_back({.is_decision = !is_arrival(edge)});
    }
    const std::uint64_t rank =
        (std::min<std::uint64_t>(run.file.size, UINT32_MAX) << 32) | run.input;
    const std::span<Sum> sums = sums_;
    std::uint32_t decisions = 0;
    for (const EdgeHit hit : run.hits) {
        Sum& sum = sums[hit.edge];
        sum.count += hit.count;
        ++sum.inputs;
        sum.least_rank = std::min(sum.least_rank, rank);
        decisions += sum.is_decision ? 1 : 0;
    }
    if (run.input >= edges_by_input_.size()) edges_by_input_.resize(run.input + 1);
    edges_by_input_[run.input] += decisions;
}

CorpusCoverage CoverageTally::finish(std::vector<InputResult> results) const {
    CorpusCoverage coverage;
    coverage.inputs.reserve(results.size());
    for (InputResult& result : results) coverage.inputs.push_back({std::move(result)});
    for (std::size_t input = 0; input < edges_by_input_.size(); ++input)
        coverage.inputs[input].edges = edges_by_input_[input];

    for (std::size_t index = 0; index < edges_.size(); ++index) {
        const Sum& sum = sums_[index];
        if (sum.count == 0) continue;
        const EdgeCoverage edge{edges_[index], sum.count, sum.inputs,
                                static_cast<std::uint32_t>(sum.least_rank)};
        (is_arrival(edge.edge) ? coverage.arrivals : coverage.edges).push_back(edge);
        if (edge.inputs == 1 && !is_arrival(edge.edge))
            ++coverage.inputs[edge.smallest_input].unique_edges;
    }
    std::ranges::sort(coverage.edges, {}, &EdgeCoverage::edge);
    return coverage;
}

}  // namespace branchfuzz
