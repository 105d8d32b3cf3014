#pragma once

#include <cstdint>

namespace branchfuzz {

/// An Intel CPU, by the numbers that /proc/cpuinfo shows.
struct CpuModel {
    bool operator==(const CpuModel&) const = default;

    std::uint16_t family = 0;
    std::uint8_t model = 0;
    std::uint8_t stepping = 0;
};

}  // namespace branchfuzz
