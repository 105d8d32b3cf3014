#pragma once

#include "tracer/abi/channel.h"
#include "tracer/model/used_paths.h"

namespace branchfuzz {

/// The paths in a channel's log, and those that were read for its target by the warden or the
/// engine. Nothing if the log has gaps, or if the target was not contained.
std::optional<std::vector<UsedPath>> read_used_paths(const abi::Channel& channel);

}  // namespace branchfuzz
