#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/uncovered_graph.h"

namespace branchfuzz {

/// A conditional branch that only ever went one way, or a jump table with cases that no input took.
struct Blocker {
    [[nodiscard]] Location at() const { return module->at(module->map.blocks[block].last); }
    /// Such as "never taken", or "3 of 9 cases never taken".
    [[nodiscard]] std::string describe() const;

    const ModuleCode* module;
    std::uint32_t block;
    std::vector<Way> ways;
    std::uint64_t hits = 0;
    std::uint32_t smallest_input = 0;
    /// What the missing ways lead to by branches and calls, without passing code that ran. Blockers
    /// may share it.
    Uncovered behind;
};

/// Those with the most blocks behind them come first.
std::vector<Blocker> find_blockers(const ProgramCoverage& coverage);

}  // namespace branchfuzz
