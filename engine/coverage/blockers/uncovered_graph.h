#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/blockers/reach_sizes.h"
#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// The blocks of all modules in one numbering, joined by branches and direct calls. Only those that
/// never ran have successors, or are any.
class UncoveredGraph : public CodeGraph {
public:
    explicit UncoveredGraph(const ProgramCoverage& coverage);

    /// The blocks that never ran among those which `ways` lead to.
    [[nodiscard]] std::vector<std::uint32_t> nodes_of(std::span<const Way> ways) const;
    /// A node's module, and its block there.
    [[nodiscard]] std::pair<const ModuleCode*, std::uint32_t> block_of(std::uint32_t node) const;

private:
    /// kNone unless a block that never ran holds `location`.
    [[nodiscard]] std::uint32_t node_at(Location location) const;
    void add(const ModuleCoverage& module);

    const ProgramCoverage& coverage_;
    std::vector<std::uint32_t> first_nodes_;
};

}  // namespace branchfuzz
