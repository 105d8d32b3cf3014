#include "engine/function/argument_use.h"

#include <set>

#include "tracer/image/decoded.h"
#include "tracer/image/disassembly.h"

namespace branchfuzz {
namespace {

enum class RegisterUse : std::uint8_t { none, reads, overwrites };

RegisterUse use_of_register(ByteView code, ZydisRegister wanted) {
    const Decoded decoded(code);
    const auto& operands = decoded.all_operands;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return RegisterUse::none;
    const auto is_wanted = [&](ZydisRegister reg) {
        return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == wanted;
    };
    // Compilers also push a dead register, to align the stack.
    const bool reads_nothing =
        decoded.mnemonic == ZYDIS_MNEMONIC_PUSH ||
        (decoded.mnemonic == ZYDIS_MNEMONIC_XOR && operands[0].reg.value == operands[1].reg.value);
    RegisterUse use = RegisterUse::none;
    for (const ZydisDecodedOperand& operand : decoded.operands()) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
            (is_wanted(operand.mem.base) || is_wanted(operand.mem.index)))
            return RegisterUse::reads;
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || !is_wanted(operand.reg.value)) continue;
        if (is_read(operand) && !reads_nothing) return RegisterUse::reads;
        if (is_written(operand)) use = RegisterUse::overwrites;
    }
    return use;
}

}  // namespace

bool may_take_argument(const CodeImage& image, std::uint32_t offset, std::uint8_t reg) {
    constexpr std::size_t kMostInstructions = 2000;
    const auto wanted = static_cast<ZydisRegister>(ZYDIS_REGISTER_RAX + reg);
    std::set<std::uint32_t> seen;
    for (std::vector<std::uint32_t> open{offset};
         !open.empty() && seen.size() < kMostInstructions;) {
        const std::uint32_t at = open.back();
        open.pop_back();
        if (!seen.insert(at).second) continue;
        const RegisterUse use = use_of_register(image.code_at(at), wanted);
        const InstructionOutline outline = outline_at(image, at);
        const bool is_switch = outline.flow == Flow::indirect_jump && outline.target == kNone;
        if (use == RegisterUse::reads || is_switch) return true;
        if (use == RegisterUse::overwrites) continue;
        if (outline.target != kNone) open.push_back(outline.target);
        // A call may change it.
        if (outline.flow == Flow::onward || outline.flow == Flow::conditional)
            open.push_back(at + outline.length);
    }
    return false;
}

}  // namespace branchfuzz
