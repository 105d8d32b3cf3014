#pragma once

#include "tracer/abi/channel.h"

namespace branchfuzz::runtime {

/// Counts the program that this process is about to start. If a survey is wanted and has room, it
/// returns the program's record there.
abi::ExecutedProgram* record_program(abi::Channel& channel, const abi::Path& program);

}  // namespace branchfuzz::runtime
