/// Fills in the channel's log of paths (abi/path_log.h), if its settings ask for one.
#pragma once

#include "tracer/abi/channel.h"
#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Before a call is made, and after its arguments have been adapted to Linux.
void log_paths(const Call& call);

/// For a file that the runtime reads in the guest's place, such as a script's interpreter.
void log_read_path(abi::Channel& channel, const char* path);

}  // namespace branchfuzz::runtime
