#pragma once

#include <vector>

#include "tracer/windows/agent/process.h"

namespace branchfuzz::agent {

/// Where a stopped thread is, and its first callers, by their unwinding data. It is slow.
std::vector<std::uint64_t> walk_stack(const Thread& thread);

}  // namespace branchfuzz::agent
