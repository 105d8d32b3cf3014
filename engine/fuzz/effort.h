/// What running an input costs, in branches. Unlike time, it is the same in every campaign.
#pragma once

#include <cstddef>
#include <cstdint>

namespace branchfuzz {

using Effort = std::uint64_t;

/// What any run costs besides its branches.
constexpr Effort kRunEffort = 50'000;
/// The branches of a run that is ended early depend on the machine, so they are not counted.
constexpr Effort kCutOffEffort = 2'000'000;
constexpr Effort kTimeoutEffort = 20'000'000;

constexpr Effort effort_of(std::uint64_t branches, std::size_t input_size) {
    constexpr Effort kByteEffort = 16;
    return kRunEffort + branches + (kByteEffort * input_size);
}

}  // namespace branchfuzz
