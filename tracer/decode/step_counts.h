#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tracer/decode/flow_graph.h"

namespace branchfuzz {

/// The paths of a FlowGraph that have been taken since they were last added to the tally.
class StepCounts {
public:
    /// For a loop that builds no step. It is valid until it is given back.
    struct Cursor {
        void count(std::uint32_t path) {
            // Without a branch, which could not be predicted.
            *next = path;
            next += paths[path].count++ == 0 ? 1 : 0;
        }

        FlowGraph::Path* paths;
        std::uint32_t* next;
    };

    StepCounts(FlowGraph& graph, EdgeTally& tally) : graph_(graph), tally_(tally) {}

    Cursor borrow() {
        const std::span<FlowGraph::Path> paths = graph_.paths();
        if (touched_.size() <= used_ + paths.size()) touched_.resize(2 * (used_ + paths.size()));
        return {paths.data(), &touched_[used_]};
    }
    void give_back(Cursor cursor) { used_ = cursor.next - touched_.data(); }

    void count(std::uint32_t path) {
        Cursor cursor = borrow();
        cursor.count(path);
        give_back(cursor);
    }
    /// Takes one off a slot of the tally.
    void retract(std::uint32_t slot) { retracted_.push_back(slot); }

    /// Adds each path's edges to the tally, once, times its count; with a `sign` of -1, takes them
    /// off.
    void settle(int sign = 1) {
        FlowGraph::Path* const paths = graph_.paths().data();
        std::uint32_t* const slots = tally_.slots();
        for (const std::uint32_t index : std::span(touched_).first(used_)) {
            const std::uint32_t count = std::exchange(paths[index].count, 0) * sign;
#pragma GCC unroll 8
            for (const std::uint32_t slot : paths[index].slots) slots[slot] += count;
        }
        for (const std::uint32_t slot : retracted_) slots[slot] -= sign;
        used_ = 0;
        retracted_.clear();
    }

private:
    FlowGraph& graph_;
    EdgeTally& tally_;
    std::vector<std::uint32_t> touched_;
    std::size_t used_ = 0;
    std::vector<std::uint32_t> retracted_;
};

}  // namespace branchfuzz
