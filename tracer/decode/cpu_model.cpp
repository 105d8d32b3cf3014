#include "tracer/decode/cpu_model.h"

#include <algorithm>
#include <vector>

namespace branchfuzz {
namespace {

struct Generation {
    std::uint16_t family;
    std::vector<std::uint8_t> models;
    unsigned errata;
    bool has_atom_cores;
};

const std::vector<Generation>& generations() {
    using enum CpuQuirks::Erratum;
    static const std::vector<Generation> kGenerations{
        // Broadwell
        {6, {0x3d, 0x47, 0x4f, 0x56}, bdm64, false},
        // Skylake to Comet Lake
        {6, {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}, skd007 | skd022 | skl014, false},
        // Skylake and Ice Lake servers
        {6, {0x55, 0x6a, 0x6c}, skd022 | skl014 | skz84, false},
        // Cannon Lake to Rocket Lake
        {6, {0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8}, skd022 | skl014, false},
        // Sapphire Rapids and later servers
        {6, {0x8f, 0xad, 0xae, 0xcf}, skd022 | skz84, false},
        {0x13, {0x01}, skd022 | skz84, false},
        // Hybrids, from Alder Lake on
        {6,
         {0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc, 0xd5},
         skd022 | apl11,
         true},
        {0x12, {0x01, 0x03}, skd022 | apl11, true},
        // Goldmont, and later Atoms
        {6, {0x5c, 0x5f}, apl11 | apl12, true},
        {6, {0x7a, 0x86, 0x96, 0x9c, 0xaf, 0xb6, 0xbe, 0xdd}, apl11, true},
    };
    return kGenerations;
}

}  // namespace

CpuQuirks quirks_of(const std::optional<CpuModel>& cpu) {
    for (const Generation& each : generations()) {
        if (cpu && cpu->family == each.family && std::ranges::count(each.models, cpu->model) != 0)
            return {true, static_cast<std::uint8_t>(each.errata), each.has_atom_cores};
    }
    return {};
}

}  // namespace branchfuzz
