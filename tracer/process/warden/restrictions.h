#pragma once

#include <string>
#include <vector>

#include "tracer/abi/channel.h"

namespace branchfuzz::warden {

/// The part of the containment that needs no namespace: Landlock, seccomp and capabilities. It
/// binds this process and all that it starts, and brings the channel's `containment` up to date.
/// `gatekeeper` is a socket to the process that will answer for the filter.
void restrict_process(abi::Channel& channel, int channel_id,
                      const std::vector<std::string>& writable, int gatekeeper);

}  // namespace branchfuzz::warden
