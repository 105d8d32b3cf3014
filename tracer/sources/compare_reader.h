#pragma once

#include "tracer/abi/channel.h"
#include "tracer/model/compares.h"

namespace branchfuzz {

/// What the last run left in a channel whose translator logs compares.
Compares read_compares(const abi::Channel& channel);

}  // namespace branchfuzz
