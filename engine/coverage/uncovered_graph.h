#pragma once

#include <cstdint>
#include <vector>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// An amount of code that never ran.
struct Uncovered {
    std::uint64_t blocks = 0;
    std::uint64_t functions = 0;
    std::uint64_t bytes = 0;
};

/// For each set of starts, what can be reached from them by branches and calls, in any module,
/// without passing code that ran.
std::vector<Uncovered> measure_uncovered(const ProgramCoverage& coverage,
                                         const std::vector<std::vector<Location>>& starts);

}  // namespace branchfuzz
