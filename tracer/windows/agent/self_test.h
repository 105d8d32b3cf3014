#pragma once

#include "tracer/windows/agent/engine_link.h"
#include "tracer/windows/agent/platform.h"

namespace branchfuzz::agent {

/// Tries BTS on the agent's own branches, in stages that each risk a little more: detect, record,
/// interrupt, stress. It stops at the first that fails.
void run_self_test(EngineLink& link, Platform& platform);

}  // namespace branchfuzz::agent
