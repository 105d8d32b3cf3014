#pragma once

#include <cstdint>
#include <vector>

#include "tracer/decode/flow_graph.h"

namespace branchfuzz {

/// How often each path of a FlowGraph has been taken since they were last added to the tally.
///
/// A mark for each line of counts says where to look. Unlike a list of the paths, it can be written
/// without waiting for the count.
class StepCounts {
public:
    static constexpr std::size_t kLine = 16;

    /// For a loop that builds no step.
    struct Cursor {
        void count(std::size_t path, std::uint32_t times = 1) const {
            counts[path] += times;
            marks[path / kLine] = Mark::set;
        }

        /// Not a character type, whose stores the compiler would have to expect anywhere.
        enum class Mark : std::uint8_t { clear, set };
        std::uint32_t* counts;
        Mark* marks;
    };

    StepCounts(const FlowGraph& graph, EdgeTally& tally) : graph_(graph), tally_(tally) {}

    Cursor cursor() {
        if (counts_.size() < graph_.paths().size()) grow();
        return {counts_.data(), marks_.data()};
    }
    /// Takes one off a slot of the tally.
    void retract(std::uint32_t slot) { retracted_.push_back(slot); }
    /// Adds each path's edges to the tally, once, times its count; with a `sign` of -1, takes them
    /// off.
    void settle(int sign = 1);

private:
    void grow();

    const FlowGraph& graph_;
    EdgeTally& tally_;
    std::vector<std::uint32_t> counts_;
    std::vector<Cursor::Mark> marks_;
    std::vector<std::uint32_t> retracted_;
};

}  // namespace branchfuzz
