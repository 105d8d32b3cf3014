#pragma once

#include <cstdint>

namespace branchfuzz::hooks {

/// Where the function that has called `_penter` keeps its return address. Compilers put that call
/// before the prologue, in it or after it, so the answer is in this module's unwinding data.
/// `stack` points to the hook's own return address, and `frame` is the function's rbp.
const std::uint64_t* return_slot(const std::uint64_t* stack, std::uint64_t frame);

}  // namespace branchfuzz::hooks
