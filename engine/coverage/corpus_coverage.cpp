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
    for (const Edge& edge : run.edges.subspan(edges_.size())) edges_.push_back({edge});
    sizes_.resize(edges_.size(), SIZE_MAX);
    if (run.input >= edges_by_input_.size()) edges_by_input_.resize(run.input + 1);

    for (const EdgeHit& hit : run.hits) {
        EdgeCoverage& edge = edges_[hit.edge];
        edge.count += hit.count;
        ++edge.inputs;
        if (!is_arrival(edge.edge)) ++edges_by_input_[run.input];
        if (std::pair(run.file.size, run.input) <
            std::pair(sizes_[hit.edge], edge.smallest_input)) {
            sizes_[hit.edge] = run.file.size;
            edge.smallest_input = run.input;
        }
    }
}

CorpusCoverage CoverageTally::finish(std::vector<InputResult> results) const {
    CorpusCoverage coverage;
    coverage.inputs.reserve(results.size());
    for (InputResult& result : results) coverage.inputs.push_back({std::move(result)});
    for (std::size_t input = 0; input < edges_by_input_.size(); ++input)
        coverage.inputs[input].edges = edges_by_input_[input];

    for (const EdgeCoverage& edge : edges_) {
        if (edge.count == 0) continue;
        (is_arrival(edge.edge) ? coverage.arrivals : coverage.edges).push_back(edge);
        if (edge.inputs == 1 && !is_arrival(edge.edge))
            ++coverage.inputs[edge.smallest_input].unique_edges;
    }
    std::ranges::sort(coverage.edges, {}, &EdgeCoverage::edge);
    return coverage;
}

}  // namespace branchfuzz
