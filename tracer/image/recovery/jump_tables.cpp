#include "tracer/image/recovery/jump_tables.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>

#include "tracer/image/decoded.h"

namespace branchfuzz {
namespace {

ZydisRegister whole(ZydisRegister part) {
    return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

/// The whole of the register that is a visible operand, if it is one.
ZydisRegister register_at(const Decoded& decoded, std::size_t index) {
    const ZydisDecodedOperand& operand = decoded.all_operands[index];
    const bool is_register =
        index < decoded.operand_count_visible && operand.type == ZYDIS_OPERAND_TYPE_REGISTER;
    return is_register ? whole(operand.reg.value) : ZYDIS_REGISTER_NONE;
}

/// The instruction that reads a table's entry.
struct Load {
    std::uint32_t at;
    ZydisDecodedOperandMem address;
    bool is_relative;
};

std::optional<Load> as_load(std::uint32_t at, const ZydisDecodedOperand& operand) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM)
        return std::nullopt;
    if (operand.mem.index == ZYDIS_REGISTER_NONE || operand.size < 32) return std::nullopt;
    return Load{at, operand.mem, operand.size == 32};
}

/// Follows the jump's register back through additions and moves.
std::optional<Load> find_load(CodeSweep& sweep, std::uint32_t jump) {
    constexpr int kLookBack = 24;
    const Decoded last(sweep.image().code_at(jump));
    if (register_at(last, 0) == ZYDIS_REGISTER_NONE) return as_load(jump, last.all_operands[0]);
    std::bitset<ZYDIS_REGISTER_MAX_VALUE + 1> wanted;
    wanted.set(register_at(last, 0));
    std::uint32_t at = sweep.previous(jump);
    for (int i = 0; i < kLookBack && at != kNone; ++i, at = sweep.previous(at)) {
        const Decoded each(sweep.image().code_at(at));
        const ZydisRegister written = register_at(each, 0);
        if (written == ZYDIS_REGISTER_NONE || !wanted[written] ||
            (each.all_operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) {
            continue;
        }
        if (const std::optional<Load> load = as_load(at, each.all_operands[1])) return load;
        wanted[written] = each.mnemonic == ZYDIS_MNEMONIC_ADD;
        wanted.set(register_at(each, 1));
        if (each.mnemonic == ZYDIS_MNEMONIC_LEA)
            wanted.set(each.all_operands[1].mem.base).set(each.all_operands[1].mem.index);
    }
    return std::nullopt;
}

}  // namespace

JumpTables::JumpTables(CodeSweep& sweep, const ModuleFile& file,
                       const std::map<std::uint32_t, ModuleFile::Slot>& slots)
    : sweep_(sweep), file_(file), slots_(slots) {
    for (const CodeSweep::Reference& each : sweep.references()) referred_.push_back(each.target);
    std::ranges::sort(referred_);
}

JumpTable JumpTables::table_of(std::uint32_t jump, CodeRange around) {
    const std::optional<Load> load = find_load(sweep_, jump);
    if (!load) return {};
    const std::int64_t displacement = load->address.disp.value;
    if (load->address.base == ZYDIS_REGISTER_NONE && !load->is_relative)
        return {load->at, read(offset_of(displacement), std::nullopt)};

    const auto targets_at = [&](const CodeSweep::Reference& reference) {
        const ZydisRegister loaded = register_at(Decoded(sweep_.image().code_at(reference.at)), 0);
        std::vector<std::uint32_t> targets;
        if (loaded == load->address.base || loaded == load->address.index) {
            targets = read(reference.target + displacement,
                           load->is_relative ? std::optional(reference.target) : std::nullopt);
        }
        if (std::ranges::none_of(targets, [&](std::uint32_t to) { return around.contains(to); }))
            targets.clear();
        return targets;
    };
    // In a loop, the table's address may have been taken anywhere in the function.
    constexpr std::ptrdiff_t kMostTried = 512;
    const auto& all = sweep_.references();
    const auto after = std::ranges::lower_bound(all, load->at, {}, &CodeSweep::Reference::at);
    for (auto each = after; each != all.begin() && after - each < kMostTried;) {
        if (!around.contains((--each)->at)) break;
        if (auto targets = targets_at(*each); !targets.empty()) return {load->at, targets};
    }
    for (auto each = after; each != all.end() && each - after < kMostTried; ++each) {
        if (!around.contains(each->at)) break;
        if (auto targets = targets_at(*each); !targets.empty()) return {load->at, targets};
    }
    return {};
}

std::uint32_t JumpTables::offset_of(std::uint64_t address) const {
    return std::min<std::uint64_t>(address - sweep_.image().link_address(), kNone);
}

std::vector<std::uint32_t> JumpTables::read(std::uint32_t table,
                                            std::optional<std::uint32_t> origin) {
    constexpr std::size_t kMostEntries = 4096;
    const std::size_t width = origin ? 4 : 8;
    const ByteView data = file_.data_at(table);
    const auto next = std::ranges::upper_bound(referred_, table);
    const std::size_t size = std::min<std::size_t>(
        {data.size(), kMostEntries * width, (next != referred_.end() ? *next : kNone) - table});

    std::vector<std::uint32_t> targets;
    for (std::uint32_t at = 0; at + width <= size; at += width) {
        std::uint64_t entry = 0;
        std::memcpy(&entry, &data[at], width);
        std::uint32_t target =
            origin ? *origin + static_cast<std::uint32_t>(entry) : offset_of(entry);
        if (const auto slot = slots_.find(table + at); !origin && slot != slots_.end())
            target = slot->second.target.value_or(kNone);
        if (sweep_.mark(target).length == 0 && !outline_at(sweep_.image(), target).is_padding)
            break;
        targets.push_back(target);
    }
    return targets;
}

}  // namespace branchfuzz
