#include "engine/coverage/blockers/uncovered_graph.h"

#include <algorithm>

namespace branchfuzz {

UncoveredGraph::UncoveredGraph(const ProgramCoverage& coverage) : coverage_(coverage) {
    std::uint32_t count = 0;
    for (const ModuleCoverage& module : coverage.modules) {
        first_nodes_.push_back(count);
        count += module.hits.size();
    }
    for (const ModuleCoverage& module : coverage.modules) add(module);
}

std::vector<std::uint32_t> UncoveredGraph::nodes_of(std::span<const Way> ways) const {
    std::vector<std::uint32_t> nodes;
    for (const Way& way : ways) {
        if (const std::uint32_t node = node_at(way.to); node != kNone) nodes.push_back(node);
    }
    return nodes;
}

std::pair<const ModuleCode*, std::uint32_t> UncoveredGraph::block_of(std::uint32_t node) const {
    const auto first = std::prev(std::ranges::upper_bound(first_nodes_, node));
    return {coverage_.modules[first - first_nodes_.begin()].code, node - *first};
}

std::uint32_t UncoveredGraph::node_at(Location location) const {
    if (location.is_outside()) return kNone;
    const std::size_t position = coverage_.code.position_of(location.module);
    const ModuleCoverage& module = coverage_.modules[position];
    const std::uint32_t block = block_holding(module.code->map.blocks, location.offset);
    return block != kNone && module.hits[block] == 0 ? first_nodes_[position] + block : kNone;
}

void UncoveredGraph::add(const ModuleCoverage& module) {
    const CodeMap& map = module.code->map;
    const std::uint32_t first = size();
    const auto link = [&](std::uint32_t block) {
        if (block != kNone && module.hits[block] == 0) add_successor(first + block);
    };
    for (std::uint32_t index = 0; index < map.blocks.size(); ++index) {
        const CodeBlock& block = map.blocks[index];
        const bool starts_function = map.functions[block.function].first_block == index;
        add_node(block.is_counted ? CodeAmount{1, starts_function ? 1U : 0U, block.size()}
                                  : CodeAmount{});
        if (module.hits[index] != 0) continue;
        link(block.next);
        link(block.target);
        if (const auto cases = map.cases.find(index); cases != map.cases.end())
            std::ranges::for_each(cases->second, link);
        if (block.target != kNone) continue;
        const std::uint32_t imported =
            node_at(coverage_.code.target_of(*module.code, index).value_or(Location{}));
        if (imported != kNone) add_successor(imported);
    }
}

}  // namespace branchfuzz
