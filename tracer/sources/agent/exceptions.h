/// Windows' exceptions, as the signals that the same mistakes raise on Linux.
#pragma once

#include "tracer/sources/agent/remote_modules.h"

namespace branchfuzz {

int signal_of_exception(std::uint32_t code);

Outcome to_outcome(const protocol::Ended& ended, const RemoteModules& modules);

/// The call instruction that returns to `location`, if there is one.
std::optional<Branch> call_returning_to(Location location, const RemoteModules& modules);

}  // namespace branchfuzz
