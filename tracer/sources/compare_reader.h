#pragma once

#include "tracer/abi/compare_log.h"
#include "tracer/abi/edge_slots.h"
#include "tracer/model/compares.h"

namespace branchfuzz {

/// What the last run left in the counters and the log of a translator that logs compares.
/// `sites` are the edges of its slots.
Compares read_compares(const abi::EdgeSlots& edges, const abi::CompareLog& log,
                       std::span<const Edge> sites);

}  // namespace branchfuzz
