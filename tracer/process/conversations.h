/// The engine's side of --socket.
#pragma once

#include "tracer/abi/conversation.h"
#include "tracer/model/conversation.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// The value of --socket. Throws an Error if it is none.
abi::Endpoint parse_endpoint(std::string_view text);
/// The reverse.
std::string describe(const abi::Endpoint& endpoint);

/// Starts the target once to learn whether it listens or connects, and at which address. Throws an
/// Error if it waits and does neither.
abi::Endpoint survey_endpoint(TargetSpec spec);

Conversation read_conversation(const abi::Conversation& log);
void write_conversation(const Conversation& conversation, abi::Conversation& log);

}  // namespace branchfuzz
