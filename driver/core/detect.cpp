#include "driver/core/detect.h"

namespace branchfuzz::driver {
namespace {

constexpr std::uint32_t kVendorLeaf = 0;
constexpr std::uint32_t kFeatureLeaf = 1;

constexpr bool has_bit(std::uint64_t word, int bit) {
    return (word >> bit & 1) != 0;
}

constexpr std::uint32_t letters(const char* four) {
    return four[0] | four[1] << 8 | four[2] << 16 | four[3] << 24;
}

bool is_intel(const Cpuid& vendor) {
    return vendor.ebx == letters("Genu") && vendor.edx == letters("ineI") &&
           vendor.ecx == letters("ntel");
}

Refusal check_features(const Cpuid& features) {
    constexpr int kEcxHypervisor = 31;
    constexpr int kEdxDebugStore = 21;
    constexpr int kEcxStore64 = 2;
    constexpr int kEcxPrivilegeFilter = 4;
    // A hypervisor hides the other features, so it is the reason to give.
    if (has_bit(features.ecx, kEcxHypervisor)) return Refusal::hypervisor;
    // Other families have the bits of DEBUGCTL elsewhere, or are not known not to.
    if ((features.eax >> 8 & 0xf) != 6) return Refusal::unknown_family;
    if (!has_bit(features.edx, kEdxDebugStore)) return Refusal::no_debug_store;
    if (!has_bit(features.ecx, kEcxStore64)) return Refusal::no_64_bit_store;
    if (!has_bit(features.ecx, kEcxPrivilegeFilter)) return Refusal::no_privilege_filter;
    return Refusal::none;
}

}  // namespace

Refusal check_machine(Machine& machine) {
    if (!is_intel(machine.cpuid(kVendorLeaf))) return Refusal::not_intel;
    if (const Refusal refusal = check_features(machine.cpuid(kFeatureLeaf));
        refusal != Refusal::none) {
        return refusal;
    }
    // The CPU stores branches through the user's page tables, where the shadow unmaps the buffer.
    switch (machine.kva_shadow()) {
        case KvaShadow::off: return Refusal::none;
        case KvaShadow::on: return Refusal::kva_shadow;
        case KvaShadow::unknown: break;
    }
    return Refusal::kva_shadow_unknown;
}

Refusal check_cpu(Machine& machine) {
    constexpr int kBtsUnavailable = 11;
    if (const Refusal refusal = check_features(machine.cpuid(kFeatureLeaf));
        refusal != Refusal::none) {
        return refusal;
    }
    if (has_bit(machine.read_msr(Msr::misc_enable), kBtsUnavailable))
        return Refusal::bts_unavailable;
    // DS_AREA is PEBS's too, so that it is set says nothing.
    if ((machine.read_msr(Msr::debugctl) & (debugctl::kTr | debugctl::kBts)) != 0)
        return Refusal::bts_busy;
    return Refusal::none;
}

}  // namespace branchfuzz::driver
