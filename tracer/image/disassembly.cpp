#include "tracer/image/disassembly.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "tracer/image/common_instructions.h"
#include "tracer/image/decoded.h"

namespace branchfuzz {
namespace {

const ZydisDecoder& decoder() {
    static const ZydisDecoder kDecoder = [] {
        ZydisDecoder made;
        ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        return made;
    }();
    return kDecoder;
}

const ZydisFormatter& formatter() {
    static const ZydisFormatter kFormatter = [] {
        ZydisFormatter made;
        ZydisFormatterInit(&made, ZYDIS_FORMATTER_STYLE_INTEL);
        ZydisFormatterSetProperty(&made, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
        for (const ZydisFormatterProperty padding :
             {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
              ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
            ZydisFormatterSetProperty(&made, padding, ZYDIS_PADDING_DISABLED);
        }
        return made;
    }();
    return kFormatter;
}

bool decode(ByteView code, ZydisDecodedInstruction& decoded) {
    return !code.empty() && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                                &decoder(), nullptr, code.data(), code.size(), &decoded));
}

Flow flow_of(const ZydisDecodedInstruction& decoded) {
    if (decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return Flow::trap;
    const bool direct = decoded.raw.imm[0].is_relative != 0;
    switch (decoded.mnemonic) {
        case ZYDIS_MNEMONIC_JMP: return direct ? Flow::jump : Flow::indirect_jump;
        case ZYDIS_MNEMONIC_CALL: return direct ? Flow::call : Flow::indirect_call;
        case ZYDIS_MNEMONIC_RET: return Flow::ret;
        case ZYDIS_MNEMONIC_XBEGIN: return Flow::onward;
        case ZYDIS_MNEMONIC_UD0:
        case ZYDIS_MNEMONIC_UD1:
        case ZYDIS_MNEMONIC_UD2:
        case ZYDIS_MNEMONIC_HLT:
        case ZYDIS_MNEMONIC_INT3: return Flow::trap;
        default: return direct ? Flow::conditional : Flow::onward;
    }
}

bool is_unlikely(const ZydisDecodedInstruction& decoded, ByteView code) {
    if (decoded.mnemonic == ZYDIS_MNEMONIC_HLT || decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
        return false;
    const ZydisInstructionCategory category = decoded.meta.category;
    return (code[0] == 0 && code[1] == 0) ||
           (decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ||
           category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
           decoded.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

/// Code that has a fixed address names others in immediates and displacements.
std::uint32_t reference_to(std::uint64_t address, std::uint64_t base) {
    return base != 0 && address - base < kNone ? static_cast<std::uint32_t>(address - base) : kNone;
}

std::uint32_t absolute_reference(const ZydisDecodedInstruction& decoded, std::uint64_t base) {
    std::uint64_t address = 0;
    if (decoded.raw.disp.size == 32) address = decoded.raw.disp.value;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_MOV && decoded.raw.imm[0].size >= 32)
        address = decoded.raw.imm[0].value.u;
    return reference_to(address, base);
}

Flow flow_of(std::optional<StopKind> stop) {
    switch (stop.value_or(StopKind::far)) {
        case StopKind::conditional: return Flow::conditional;
        case StopKind::jump: return Flow::jump;
        case StopKind::call: return Flow::call;
        case StopKind::indirect_jump: return Flow::indirect_jump;
        case StopKind::indirect_call: return Flow::indirect_call;
        case StopKind::ret: return Flow::ret;
        default: return Flow::onward;
    }
}

/// False if it takes Zydis to tell.
bool outline_common(ByteView code, std::uint32_t offset, std::uint64_t base,
                    InstructionOutline& outline) {
    constexpr unsigned kLea = 0x8d;
    constexpr unsigned kLongNop = CommonInstruction::kEscaped + 0x1f;
    // Prefixes decide whether these two are no-ops.
    constexpr unsigned kExchange = 0x90;
    constexpr unsigned kHint = CommonInstruction::kEscaped + 0x1e;
    const CommonInstruction common = read_common_instruction(code);
    const unsigned opcode = common.opcode;
    if (common.length == 0 || opcode == kExchange || opcode == kHint) return false;

    outline = {.length = common.length,
               .flow = flow_of(common.stop),
               .is_padding = opcode == kLongNop,
               .is_system_call = common.stop == StopKind::far,
               .is_unlikely = code[0] == 0 && code[1] == 0};
    const std::uint32_t next = offset + common.length;
    std::int32_t displacement = 0;
    if (common.immediate_at - common.operand_at > 4) {
        std::memcpy(&displacement, &code[common.immediate_at - 4], sizeof displacement);
        if ((code[common.operand_at] & 0xc7) == 5) {
            if (outline.flow != Flow::onward) outline.target = next + displacement;
            if (opcode == kLea) outline.reference = next + displacement;
            return true;
        }
    }
    const unsigned immediate_length = common.length - common.immediate_at;
    if (common.stop && immediate_length != 0) {
        outline.target = next + common.immediate(code);
    } else if (base != 0) {
        const bool moves_address =
            (opcode == 0xc7 || (opcode & ~7U) == 0xb8) && immediate_length >= 4;
        outline.reference =
            reference_to(moves_address ? common.immediate(code) : displacement, base);
    }
    return true;
}

/// Zydis writes `jnbe` where other disassemblers write `ja`.
std::string with_usual_condition(std::string text) {
    static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kConditions{
        {{"nbe ", "a "}, {"nb ", "ae "}, {"nle ", "g "}, {"nl ", "ge "}}};
    for (const std::string_view verb : {"j", "set", "cmov"}) {
        if (!text.starts_with(verb)) continue;
        for (const auto& [ours, usual] : kConditions) {
            if (text.compare(verb.size(), ours.size(), ours) == 0)
                return text.replace(verb.size(), ours.size(), usual);
        }
    }
    return text;
}

}  // namespace

Decoded::Decoded(ByteView code) : ZydisDecodedInstruction{} {
    if (code.empty() || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder(), code.data(), code.size(),
                                                             this, all_operands.data())))
        static_cast<ZydisDecodedInstruction&>(*this) = {};
}

InstructionOutline outline_at(const CodeImage& image, std::uint32_t offset) {
    const ByteView code = image.code_at(offset);
    InstructionOutline outline;
    if (outline_common(code, offset, image.link_address(), outline)) return outline;
    ZydisDecodedInstruction decoded;
    if (!decode(code, decoded)) return outline;
    outline = {.length = decoded.length,
               .flow = flow_of(decoded),
               .is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
                             decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
               .is_system_call = decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL,
               .is_unlikely = is_unlikely(decoded, code)};
    const std::uint32_t next = offset + decoded.length;
    if (decoded.raw.imm[0].is_relative != 0) {
        if (outline.flow != Flow::onward)
            outline.target = static_cast<std::uint32_t>(next + decoded.raw.imm[0].value.u);
    } else if ((decoded.attributes & ZYDIS_ATTRIB_IS_RELATIVE) != 0) {
        const auto named = static_cast<std::uint32_t>(next + decoded.raw.disp.value);
        if (outline.flow != Flow::onward) outline.target = named;
        if (decoded.mnemonic == ZYDIS_MNEMONIC_LEA) outline.reference = named;
    } else {
        outline.reference = absolute_reference(decoded, image.link_address());
    }
    return outline;
}

std::string disassemble(const CodeImage& image, std::uint32_t offset) {
    const ByteView code = image.code_at(offset);
    ZydisDecodedInstruction decoded;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    std::array<char, 256> text;
    const bool known = !code.empty() &&
                       ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder(), code.data(), code.size(),
                                                           &decoded, operands.data())) &&
                       ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
                           &formatter(), &decoded, operands.data(), decoded.operand_count_visible,
                           text.data(), text.size(), offset, nullptr));
    return known ? with_usual_condition(text.data()) : "(bad)";
}

std::string constant_as_characters(const CodeImage& image, std::uint32_t offset) {
    constexpr std::size_t kShortestLoaded = 4;
    const ByteView code = image.code_at(offset);
    ZydisDecodedInstruction decoded;
    if (!decode(code, decoded)) return {};
    std::string_view text =
        as_text(code).substr(decoded.raw.imm[0].offset, decoded.raw.imm[0].size / 8);
    text = text.substr(0, text.find_last_not_of('\0') + 1);
    const bool may_be_text =
        decoded.mnemonic == ZYDIS_MNEMONIC_CMP ||
        (decoded.mnemonic == ZYDIS_MNEMONIC_MOV && text.size() >= kShortestLoaded);
    const bool is_printable =
        std::ranges::all_of(text, [](char each) { return each >= ' ' && each <= '~'; });
    return may_be_text && is_printable ? std::string(text) : "";
}

}  // namespace branchfuzz
