/// The parts of the Intel SDM, volume 3, that the driver uses.
#pragma once

#include <cstdint>

namespace branchfuzz::driver {

struct Cpuid {
    std::uint32_t eax = 0;
    std::uint32_t ebx = 0;
    std::uint32_t ecx = 0;
    std::uint32_t edx = 0;
};

enum class Msr : std::uint32_t {
    apic_base = 0x1b,
    misc_enable = 0x1a0,
    debugctl = 0x1d9,
    ds_area = 0x600,
    x2apic_performance_lvt = 0x834,
};

namespace debugctl {
constexpr std::uint64_t kTr = 1 << 6;
constexpr std::uint64_t kBts = 1 << 7;
constexpr std::uint64_t kBtint = 1 << 8;
constexpr std::uint64_t kBtsOffOs = 1 << 9;
constexpr std::uint64_t kBtsOffUser = 1 << 10;
/// All that the driver may change. The other bits are debuggers' and profilers'.
constexpr std::uint64_t kOurs = kTr | kBts | kBtint | kBtsOffOs | kBtsOffUser;
}  // namespace debugctl

namespace apic {
constexpr std::uint64_t kExtended = 1 << 10;
constexpr std::uint64_t kEnabled = 1 << 11;
constexpr std::uint64_t kPageMask = 0x000f'ffff'ffff'f000;
constexpr std::uint32_t kPerformanceLvt = 0x340;
constexpr std::uint32_t kMasked = 1 << 16;
constexpr std::uint32_t kVectorAndDelivery = 0x7ff;
/// Fixed delivery, on the vector that the HAL passes on to the PMI handler.
constexpr std::uint32_t kWindowsPmi = 0xfe;
}  // namespace apic

/// What IA32_DS_AREA points to. The fields for PEBS follow, and stay zero.
struct DsArea {
    std::uint64_t base;
    std::uint64_t index;
    std::uint64_t maximum;
    std::uint64_t threshold;
};

struct StoredBranch {
    std::uint64_t from;
    std::uint64_t to;
    std::uint64_t flags;
};

}  // namespace branchfuzz::driver
