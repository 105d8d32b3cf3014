#include "engine/coverage/blockers/decision.h"

#include <algorithm>
#include <map>

namespace branchfuzz {
namespace {

ZydisRegister register_of(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? operand.reg.value : ZYDIS_REGISTER_NONE;
}

bool is_conditional(const Decoded& decoded) {
    return decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
}

/// A `cmp` with a constant, as a switch checks its bounds.
bool checks_bound(const Decoded& decoded) {
    return (decoded.mnemonic == ZYDIS_MNEMONIC_CMP || decoded.mnemonic == ZYDIS_MNEMONIC_SUB) &&
           decoded.all_operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
}

}  // namespace

Decision::Decision(const ModuleCoverage& covered, std::uint32_t block) : module(covered.code) {
    trace_back(covered, block);
    if (const auto table = module->map.tables.find(block); table != module->map.tables.end()) {
        const auto load = std::ranges::find(steps, table->second.load, &Step::offset);
        if (load != steps.end()) find_first_case(load - steps.begin());
        return;
    }
    find_compare(0);
    if (!compare) return;
    std::size_t last = *compare;
    while (last + 1 < steps.size() && decode(last).meta.category != ZYDIS_CATEGORY_CALL) ++last;
    const ZydisRegister tested = register_of(decode(*compare).all_operands[0]);
    if (general_number(tested) == 0 && decode(last).meta.category == ZYDIS_CATEGORY_CALL &&
        writer_of(tested, *compare).value_or(SIZE_MAX) > last)
        call = last;
}

Decoded Decision::decode(std::size_t step) const {
    return Decoded(module->module->image.code_at(steps[step].offset));
}

std::optional<std::size_t> Decision::writer_of(ZydisRegister name, std::size_t step) const {
    const int number = general_number(name);
    while (number >= 0 && ++step < steps.size()) {
        const Decoded decoded = decode(step);
        for (const ZydisDecodedOperand& operand : decoded.operands()) {
            if (is_written(operand) && general_number(register_of(operand)) == number) return step;
        }
    }
    return std::nullopt;
}

void Decision::trace_back(const ModuleCoverage& covered, std::uint32_t block) {
    constexpr std::size_t kEnough = 32;
    constexpr int kMostBlocks = 6;
    const CodeMap& map = module->map;
    const auto add_steps = [&](std::uint32_t index) {
        const CodeRange code = map.blocks[index].code;
        const std::size_t first = steps.size();
        for (std::uint32_t offset = code.start; offset < code.end;
             offset += std::max<std::uint8_t>(outline_at(module->module->image, offset).length, 1))
            steps.push_back({index, offset});
        std::ranges::reverse(std::span(steps).subspan(first));
    };
    for (int count = 0; count < kMostBlocks && steps.size() < kEnough; ++count) {
        add_steps(block);
        const std::span<const Passage> ways_in = passages_into(covered, block);
        const auto busiest = std::ranges::max_element(ways_in, {}, &Passage::count);
        std::uint64_t returns = covered.hits[block];
        for (const Passage& passage : ways_in) returns -= std::min(returns, passage.count);
        if (busiest == ways_in.end() || returns > busiest->count) {
            if (block > 0 && map.blocks[block - 1].next == block && covered.hits[block - 1] != 0)
                add_steps(block - 1);
            return;
        }
        if (busiest->is_call) return;
        block = busiest->from;
    }
}

void Decision::find_compare(std::size_t branch) {
    const ZydisAccessedFlags* const tested = decode(branch).cpu_flags;
    for (std::size_t step = branch + 1; tested != nullptr && step < steps.size(); ++step) {
        const Decoded decoded = decode(step);
        const ZydisAccessedFlags* const flags = decoded.cpu_flags;
        if (decoded.meta.category == ZYDIS_CATEGORY_CALL) return;
        if (flags == nullptr || (flags->modified & tested->tested) == 0) continue;
        compare = step;
        return;
    }
}

/// Follows the table's index back through moves, to what is subtracted from it.
void Decision::find_first_case(std::size_t load) {
    for (std::size_t step = load + 1; step < steps.size(); ++step) {
        if (!is_conditional(decode(step))) continue;
        find_compare(step);
        if (compare && !checks_bound(decode(*compare))) compare.reset();
        break;
    }
    const Decoded loading = decode(load);
    const ZydisDecodedOperandMem address =
        std::ranges::find_if(loading.operands(), is_accessed)->mem;
    // Without optimisation the index is scaled beforehand, and takes the place of the base.
    ZydisRegister index = address.scale > 1 ? address.index : address.base;
    for (auto step = writer_of(index, load); step && first_case == 0;
         step = writer_of(index, *step)) {
        const Decoded decoded = decode(*step);
        const ZydisDecodedOperand& source = decoded.all_operands[1];
        const bool is_constant = source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        switch (decoded.mnemonic) {
            case ZYDIS_MNEMONIC_SUB: first_case = is_constant ? source.imm.value.s : 0; return;
            case ZYDIS_MNEMONIC_ADD: first_case = is_constant ? -source.imm.value.s : 0; return;
            case ZYDIS_MNEMONIC_DEC: first_case = 1; return;
            case ZYDIS_MNEMONIC_CDQE: break;
            case ZYDIS_MNEMONIC_MOV:
            case ZYDIS_MNEMONIC_MOVZX:
            case ZYDIS_MNEMONIC_MOVSX:
            case ZYDIS_MNEMONIC_MOVSXD: index = register_of(source); break;
            case ZYDIS_MNEMONIC_LEA:
                if (source.mem.base == ZYDIS_REGISTER_NONE) {
                    index = source.mem.index;
                    break;
                }
                if (source.mem.index == ZYDIS_REGISTER_NONE &&
                    source.mem.base != ZYDIS_REGISTER_RIP)
                    first_case = -source.mem.disp.value;
                return;
            default: return;
        }
    }
}

std::uint64_t case_value(const Decision& decision, std::uint64_t index) {
    const unsigned width = decision.compare ? decision.decode(*decision.compare).operand_width : 32;
    return (index + decision.first_case) & (UINT64_MAX >> (64 - width));
}

std::vector<MissingCase> find_missing_cases(const Decision& decision, std::span<const Way> ways) {
    const CodeMap& map = decision.module->map;
    const auto table = map.tables.find(decision.steps.front().block);
    if (table == map.tables.end()) return {};
    std::span<const std::uint32_t> entries = table->second.entries;
    // What follows a table may read as more of it.
    if (decision.compare) {
        const std::uint64_t last = decision.decode(*decision.compare).all_operands[1].imm.value.u;
        if (last < entries.size()) entries = entries.first(last + 1);
    }
    std::map<std::uint32_t, std::vector<std::uint64_t>> values;
    for (std::size_t index = 0; index < entries.size(); ++index)
        values[entries[index]].push_back(case_value(decision, index));
    std::vector<MissingCase> missing;
    for (const Way& way : ways) {
        if (way.edge == nullptr) missing.push_back({way.to, std::move(values[way.to.offset])});
    }
    return missing;
}

}  // namespace branchfuzz
