/// A thread's registers, as gdb is told of them.
#pragma once

#include <string>

#include "tracer/abi/history.h"
#include "tracer/base/bytes.h"

namespace branchfuzz {

/// gdb's target description.
const std::string& register_description();

/// All of those registers in order, as the answer to `g` has them.
Bytes register_bytes(const abi::ThreadView& thread);

}  // namespace branchfuzz
