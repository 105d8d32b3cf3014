#pragma once

#include <string>
#include <vector>

#include "tracer/abi/channel.h"

namespace branchfuzz::warden {

/// The part of the containment that needs no namespace: Landlock, seccomp and capabilities. It
/// binds this process and all that it starts, and adds what it achieves to `granted`.
void restrict_process(const std::vector<std::string>& writable, bool allow_network,
                      abi::Containment& granted);

}  // namespace branchfuzz::warden
