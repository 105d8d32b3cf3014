/// What running an input costs, in branches. Unlike time, it is the same in every campaign. Where a
/// campaign need not repeat, a run's time can raise it: see Progress::effort_for.
#pragma once

#include <algorithm>

#include "tracer/abi/messages.h"
#include "tracer/base/bytes.h"

namespace branchfuzz {

using Effort = std::uint64_t;

/// What any run costs besides its branches.
constexpr Effort kRunEffort = 50'000;
/// The branches of a run that is ended early depend on the machine, so they are not counted.
constexpr Effort kCutOffEffort = 2'000'000;
constexpr Effort kTimeoutEffort = 20'000'000;

/// A server's system calls for one message take as long as a whole run's, and add no branches.
inline Effort effort_of(std::uint64_t branches, ByteView input, bool is_list_of_messages) {
    constexpr Effort kByteEffort = 16;
    const std::size_t runs =
        is_list_of_messages ? std::max<std::size_t>(abi::Messages(input).count(), 1) : 1;
    return (runs * kRunEffort) + branches + (kByteEffort * input.size());
}

}  // namespace branchfuzz
