#pragma once

#include <vector>

#include "tests/packets/random_walk.h"
#include "tests/support/tracing.h"
#include "tracer/decode/stream_decoder.h"

namespace branchfuzz::testing {

enum class Decoder : std::uint8_t { ours, parallel, libipt, bts };

struct Decoded {
    EdgeMap edges;
    /// From the decoders that keep order.
    std::vector<Branch> branches;
    std::vector<Gap> gaps;
    /// How many bytes ours left to libipt.
    std::uint64_t handed_over = 0;
};

struct Traced {
    const ModuleSet& modules;
    const CodeLayout& layout;
    ByteView trace;
    DecodeOptions options{};
};

/// Feeds `chunk` bytes at a time.
Decoded decode(const Traced& traced, Decoder which, std::size_t chunk = SIZE_MAX);

EdgeMap edges_of(const ModuleSet& modules, std::span<const Branch> branches);
inline EdgeMap true_edges(const RandomWalk& walk) {
    return edges_of(walk.modules, walk.branches);
}
bool is_part_of(const EdgeMap& part, const EdgeMap& whole);

}  // namespace branchfuzz::testing
