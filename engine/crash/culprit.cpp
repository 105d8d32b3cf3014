#include "engine/crash/culprit.h"

#include <algorithm>

#include "tracer/abi/syscall.h"

namespace branchfuzz {

std::vector<Culprit::Access> Culprit::accesses() const {
    std::vector<Access> all;
    for (std::size_t i = 0; i < decoded_.operands().size(); ++i) {
        const ZydisDecodedOperand& each = decoded_.operands()[i];
        if (is_accessed(each))
            all.push_back({address_of(each), each.size / 8U, is_written(each), i});
    }
    return all;
}

std::optional<Culprit::Access> Culprit::access_at(std::uint64_t address) const {
    constexpr std::uint64_t kFar = 64 << 10;
    const std::vector<Access> all = accesses();
    const auto nearest = std::ranges::min_element(all, {}, [&](const Access& access) {
        return access.address ? address - *access.address : kFar;
    });
    return nearest != all.end() ? std::optional(*nearest) : std::nullopt;
}

std::optional<Culprit::Access> Culprit::refused_access() const {
    std::optional<Access> misaligned;
    for (const Access& access : accesses()) {
        if (!access.address) continue;
        if (!abi::is_canonical(*access.address)) return access;
        if (access.size >= 16 && *access.address % access.size != 0) misaligned = access;
    }
    return misaligned;
}

std::optional<std::uint64_t> Culprit::value_of(ZydisRegister name) const {
    if (name == ZYDIS_REGISTER_NONE) return 0;
    if (name == ZYDIS_REGISTER_RIP) return pc_ + decoded_.length;
    const int number = general_number(name);
    if (number < 0) return std::nullopt;
    return registers_[number] >> (is_high_byte(name) ? 8 : 0) &
           UINT64_MAX >> (64 - ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name));
}

std::optional<std::uint64_t> Culprit::address_of(const ZydisDecodedOperand& operand) const {
    const std::optional<std::uint64_t> base = value_of(operand.mem.base);
    const std::optional<std::uint64_t> index = value_of(operand.mem.index);
    const std::optional<std::uint64_t> segment =
        operand.mem.segment == ZYDIS_REGISTER_FS ? fs_base_ : 0;
    if (!base || !index || !segment || operand.mem.segment == ZYDIS_REGISTER_GS)
        return std::nullopt;
    const bool pushes = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                        operand.mem.base == ZYDIS_REGISTER_RSP && is_written(operand);
    return *segment + *base + (*index * operand.mem.scale) + operand.mem.disp.value -
           (pushes ? operand.size / 8 : 0);
}

}  // namespace branchfuzz
