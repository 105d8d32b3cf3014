#pragma once

#include "tracer/abi/channel.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// What the user's description leaves open.
struct LaunchChoices {
    bool bind_now = true;
    abi::Reuse reuse = abi::Reuse::none;
    std::size_t largest_input = 0;
};

/// Writes into a channel what the warden needs to start the target: its command, environment, input
/// path and the paths that it may write to. Throws an Error for a spec that cannot work.
void plan_launch(const TargetSpec& spec, const LaunchChoices& choices, abi::Channel& channel);

/// A hash of all but the endpoint that `plan_launch` writes for the target, and so of its command,
/// environment, links and date as it sees them. It throws as that does.
std::uint64_t hash_of_launch(const TargetSpec& spec, std::size_t largest_input);

}  // namespace branchfuzz
