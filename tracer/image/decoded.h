#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <span>

#include "tracer/base/bytes.h"

namespace branchfuzz {

/// A 64-bit instruction with its operands, as Zydis has them. One that is not valid has neither
/// length nor operands.
struct Decoded : ZydisDecodedInstruction {
    explicit Decoded(ByteView code);

    [[nodiscard]] std::span<const ZydisDecodedOperand> operands() const {
        return std::span(all_operands).first(operand_count);
    }

    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all_operands{};
};

inline bool is_read(const ZydisDecodedOperand& operand) {
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
}

inline bool is_written(const ZydisDecodedOperand& operand) {
    return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}

/// Whether it is memory that is accessed, and not only an address that is worked out.
inline bool is_accessed(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

/// The number, in the order of their encoding, of the general register that `name` is a part of;
/// -1 if it is none.
inline int general_number(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? whole - ZYDIS_REGISTER_RAX
                                                                      : -1;
}

inline bool is_high_byte(ZydisRegister name) {
    return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
}

}  // namespace branchfuzz
