/// Why a target does not run in the fastest mode. Each text continues "because".
#pragma once

#include <string>

#include "tracer/abi/channel.h"

namespace branchfuzz {

std::string explain(abi::ForkObstacle obstacle);

}  // namespace branchfuzz
