#pragma once

#include <memory>

#include "tracer/sources/hardware/door_follower.h"

namespace branchfuzz {

std::unique_ptr<Follower> make_door_follower(perf::TraceFormat format, const abi::Channel& channel,
                                             ToldCode code, RunDecoder& decoder);

}  // namespace branchfuzz
