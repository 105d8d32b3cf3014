#pragma once

#include <cstdint>
#include <optional>

namespace branchfuzz {

/// An Intel CPU, by the numbers that /proc/cpuinfo shows.
struct CpuModel {
    bool operator==(const CpuModel&) const = default;

    std::uint16_t family = 0;
    std::uint8_t model = 0;
    std::uint8_t stepping = 0;
};

/// What a decoder must expect of a CPU's traces. libipt has such a table too, but the packaged one
/// knows no CPU after 2021.
struct CpuQuirks {
    /// Intel's names. All models have BDM70, a FUP in a PSB+ although tracing is off.
    enum Erratum : std::uint8_t {
        bdm64 = 1 << 0,   ///< A wrong branch target just before a transaction aborts.
        skd007 = 1 << 1,  ///< With SKD010 and SKL168: packets are cut or lost around an overflow.
        skd022 = 1 << 2,  ///< An extra FUP when a VM entry ends tracing.
        skl014 = 1 << 3,  ///< No address when a direct branch leaves the filter.
        skz84 = 1 << 4,   ///< A corrupt TMA in a guest.
        apl11 = 1 << 5,   ///< TIP.PGD straight after an overflow.
        apl12 = 1 << 6,   ///< A FUP after an overflow, outside the filter.
    };

    [[nodiscard]] bool has(Erratum erratum) const { return (errata & erratum) != 0; }

    bool known = false;
    std::uint8_t errata = 0;
    /// A TIP may come after the bits of later branches. Then the bits that pass in unknown code
    /// cannot be counted off, and a TIP is no place to resume decoding.
    bool defers_tips = true;
};

CpuQuirks quirks_of(const std::optional<CpuModel>& cpu);

}  // namespace branchfuzz
