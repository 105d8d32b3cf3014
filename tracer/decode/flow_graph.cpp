#include "tracer/decode/flow_graph.h"

#include <bit>

namespace branchfuzz {

FlowGraph::FlowGraph(const ModuleSet& modules) : modules_(modules) {
    state_at({});
}

FlowGraph::State FlowGraph::state_at(Location location) {
    const std::uint32_t number = starts_.intern(location);
    if (number == nodes_.size()) {
        nodes_.push_back({location.module,
                          location.is_outside()
                              ? FlowStop{}
                              : walk_to_stop(modules_.at(location.module).image, location.offset)});
        steps_.resize(steps_.size() + kTableSize);
    }
    return number * kTableSize;
}

FlowGraph::Move FlowGraph::follow(State state, bool taken) {
    const Node& from = node(state);
    return follow(state, Location{from.module, taken ? from.stop.target : from.stop.next});
}

FlowGraph::Move FlowGraph::follow(State state, Location target) {
    const Node& from = node(state);
    const std::uint32_t edge = edges_.intern({{from.module, from.stop.at}, target});
    if (edge == edge_targets_.size()) edge_targets_.push_back(state_at(target));
    return {edge, edge_targets_[edge]};
}

std::uint32_t FlowGraph::path_of(std::uint32_t edge) {
    edge_paths_.resize(edges_.size());
    if (edge_paths_[edge] == 0) {
        edge_paths_[edge] = static_cast<std::uint32_t>(paths_.size());
        paths_.push_back({.length = 1, .edges = {edge}});
    }
    return edge_paths_[edge];
}

bool FlowGraph::build_step(State state, unsigned bits) {
    if (steps_[state + bits].path != 0) return true;
    Path path;
    State next = state;
    for (unsigned bit = std::bit_floor(bits) >> 1; bit != 0; bit >>= 1) {
        if (stop_of(next).kind != FlowStop::Kind::conditional) return false;
        const Move move = follow(next, (bits & bit) != 0);
        path.edges[path.length++] = move.edge;
        next = move.next;
    }
    steps_[state + bits] = {next, static_cast<std::uint32_t>(paths_.size())};
    paths_.push_back(path);
    return true;
}

}  // namespace branchfuzz
