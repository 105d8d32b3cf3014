#pragma once

#include <cstdint>
#include <vector>

#include "tracer/decode/code_layout.h"
#include "tracer/image/module_set.h"

namespace branchfuzz::testing {

/// A made-up program, a random run of it, and that run's PT stream from the product's writer.
struct RandomWalk {
    RandomWalk(std::uint64_t seed, std::size_t steps);

    ModuleSet modules;
    CodeLayout layout;
    /// What happened, in order.
    std::vector<Branch> branches;
    Bytes trace;
};

}  // namespace branchfuzz::testing
