#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// What one corpus covers and another does not.
struct Surplus {
    struct Function {
        Location start;
        /// The other corpus never reaches it.
        bool is_new = false;
        std::uint64_t blocks = 0;
        std::uint64_t edges = 0;
        /// The smallest input with one of those edges.
        std::optional<std::uint32_t> input;
    };

    const ProgramCoverage* coverage;
    std::uint64_t new_functions = 0;
    std::uint64_t blocks = 0;
    std::vector<const EdgeCoverage*> edges;
    /// Those with the most blocks come first.
    std::vector<Function> functions;
};

/// Both coverages are of one ProgramCode.
Surplus find_surplus(const ProgramCoverage& coverage, const ProgramCoverage& other);

}  // namespace branchfuzz
