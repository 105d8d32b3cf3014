#pragma once

#include "tracer/abi/conversation.h"

namespace branchfuzz::warden {

/// Prepares a network namespace that has just been made, from inside. It has only loopback.
void furnish_network(const abi::Endpoint& endpoint);

}  // namespace branchfuzz::warden
