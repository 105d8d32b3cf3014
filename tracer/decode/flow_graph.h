#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "tracer/base/dense_index.h"
#include "tracer/image/code_walk.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// The state machine that PtCounter drives, built as the trace first needs each part.
///
/// A state is a location from which the code runs straight to a FlowStop. Its table has a Step for
/// each possible short TNT packet, so that up to six branches cost one load and one increment.
/// States are locations and not addresses, so they hold wherever a module is loaded.
class FlowGraph {
public:
    /// Where a state's table starts in `steps()`.
    using State = std::uint32_t;
    /// Not in covered code. Its steps are never built.
    static constexpr State kNowhere = 0;

    struct Step {
        State next = kNowhere;
        /// Which Path it takes; 0 until it is built.
        std::uint32_t path = 0;
    };

    /// The edges of one Step, and how often the current run has taken it.
    struct Path {
        std::uint32_t count = 0;
        std::uint32_t length = 0;
        std::array<std::uint32_t, 6> edges{};
    };

    /// One edge, and the state that it leads to.
    struct Move {
        std::uint32_t edge = 0;
        State next = kNowhere;
    };

    explicit FlowGraph(const ModuleSet& modules);

    State state_at(Location location);
    [[nodiscard]] const FlowStop& stop_of(State state) const { return node(state).stop; }

    /// The move of a conditional branch.
    Move follow(State state, bool taken);
    /// The move of any decision to `target`.
    Move follow(State state, Location target);
    /// Builds the step for `bits`, which lie under a stop bit. False if not all are for
    /// conditionals.
    bool build_step(State state, unsigned bits);

    /// The path that takes only `edge`, and the path that takes none.
    std::uint32_t path_of(std::uint32_t edge);
    static constexpr std::uint32_t kEmptyPath = 1;

    [[nodiscard]] const Step* steps() const { return steps_.data(); }
    [[nodiscard]] std::span<Path> paths() { return paths_; }
    [[nodiscard]] std::span<const Edge> edges() const { return edges_.keys(); }

private:
    static constexpr State kTableSize = 128;

    struct Node {
        ModuleId module = ModuleId::none;
        FlowStop stop;
    };

    [[nodiscard]] const Node& node(State state) const { return nodes_[state / kTableSize]; }

    const ModuleSet& modules_;
    DenseIndex<Location> starts_;
    std::vector<Node> nodes_;
    std::vector<Step> steps_;
    std::vector<Path> paths_ = std::vector<Path>(kEmptyPath + 1);
    DenseIndex<Edge> edges_;
    std::vector<State> edge_targets_;
    std::vector<std::uint32_t> edge_paths_;
};

}  // namespace branchfuzz
