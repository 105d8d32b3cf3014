#pragma once

#include "tracer/abi/channel.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// Writes into a channel what the warden needs to start the target: its command, environment, input
/// path and the paths that it may write to. Throws an Error for a spec that cannot work.
void plan_launch(const TargetSpec& spec, bool bind_now, abi::Channel& channel);

}  // namespace branchfuzz
