#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/corpus_coverage.h"
#include "tracer/base/dense_index.h"
#include "tracer/image/disassembly.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// The instruction that is sure to follow the one at `offset`, or kNone after a decision or a
/// return.
std::uint32_t sure_successor(const InstructionOutline& instruction, std::uint32_t offset);

/// The first instruction that a crash kept from running, if that is covered and sure.
std::optional<Location> cut_off_by(const Outcome& outcome, const ModuleSet& modules);

struct CountedInstruction {
    Location at;
    std::uint64_t count;
    std::uint8_t length;
    /// Execution has come to it from elsewhere than the instruction before it.
    bool starts_block;
};

/// The instructions that ran, in order of location.
using InstructionCounts = std::vector<CountedInstruction>;

std::uint64_t count_at(const InstructionCounts& counts, Location instruction);

/// Tells from edges and arrivals how often each instruction ran. From each of them execution goes
/// on, through direct jumps and calls, to the next decision or return. That is exact, but for the
/// few instructions after the one at which a run timed out or a signal's handler jumped away.
class InstructionCounter {
public:
    explicit InstructionCounter(const ModuleSet& modules) : modules_(modules) {}

    /// What it has decoded is kept for later calls.
    InstructionCounts count(const Run& run);
    InstructionCounts count(const CorpusCoverage& corpus);

private:
    /// An instruction. Its successor is the next node of its path, or a node of an earlier path.
    struct Node {
        std::uint32_t successor = kNone;
        std::uint8_t length = 0;
        bool is_branch = false;
        bool follows_system_call = false;
    };

    /// What has been added to a node since the last count.
    struct Tally {
        std::int64_t entries = 0;
        std::int64_t arrivals = 0;
        std::int64_t exits = 0;
        bool starts_block = false;
    };

    std::uint32_t node_at(Location start);
    Tally& tally_at(Location location);
    void add(const Edge& edge, std::uint64_t count);
    void add(const Outcome& outcome);
    void spread();
    InstructionCounts take_counts();

    const ModuleSet& modules_;
    DenseIndex<Location> locations_;
    std::vector<Node> nodes_;
    std::vector<Tally> tallies_;
    /// The first node of each path.
    std::vector<std::uint32_t> paths_;
};

}  // namespace branchfuzz
