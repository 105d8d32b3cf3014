#pragma once

#include <optional>

#include "engine/cli/target_options.h"

namespace branchfuzz {

/// What `doctor --agent` finds.
struct AgentReport {
    struct Finding {
        std::string name;
        bool is_good = false;
        std::string reason;
    };

    std::vector<Finding> tracers;
    /// The stages of the self-test of bts, up to the first that failed.
    std::vector<Finding> self_test;
};

/// Runs the self-test, and then `target` on `input` under each tracer that may work. Throws an
/// Error if the agent cannot be reached.
AgentReport examine_agent(const AgentSpec& agent, const std::optional<Target>& target,
                          ByteView input);

}  // namespace branchfuzz
