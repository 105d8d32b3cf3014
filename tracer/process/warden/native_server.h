#pragma once

#include "tracer/process/warden/command.h"

namespace branchfuzz::warden {

/// Serves runs of the untouched program under ptrace: a real execve for each, or forks of a copy
/// that is held at its entry point. The fork server is no code in the target; the supervisor makes
/// the held copy call clone.
[[noreturn]] void serve_natively(abi::Channel& channel, const Command& command);

}  // namespace branchfuzz::warden
