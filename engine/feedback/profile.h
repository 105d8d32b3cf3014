#pragma once

#include <cstdint>
#include <vector>

#include "engine/feedback/edge_table.h"
#include "engine/feedback/novelty.h"

namespace branchfuzz {

struct Hit {
    auto operator<=>(const Hit&) const = default;

    EdgeIndex edge;
    Buckets bucket;
};

/// What one run covered, in the campaign's indices.
struct Profile {
    std::vector<Hit> hits;
    /// How many edges it took, repeats included. Unlike time, it is the same in every campaign.
    std::uint64_t cost = 0;
};

}  // namespace branchfuzz
