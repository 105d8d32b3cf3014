#pragma once

#include <cstdint>
#include <optional>

#include "tracer/base/bytes.h"
#include "tracer/image/code_walk.h"

namespace branchfuzz {

/// The parts of a 64-bit instruction. Places count from its first byte.
struct CommonInstruction {
    /// Opcodes after the escape 0F count from here.
    static constexpr std::uint16_t kEscaped = 0x100;

    /// With its sign; 0 if there is none. For a direct branch, the distance from its end.
    [[nodiscard]] std::int64_t immediate(ByteView code) const;

    /// 0 if it is not one of the common ones.
    std::uint8_t length = 0;
    /// The ModRM and SIB bytes and the displacement lie between these two, if it has them.
    std::uint8_t operand_at = 0;
    std::uint8_t immediate_at = 0;
    /// Nothing if the next instruction always follows it.
    std::optional<StopKind> stop;
    std::uint16_t opcode = 0;
};

/// Reads the instructions that compilers use most, several times as fast as Zydis does. It declines
/// any other, which may well be valid, and all in the last 14 bytes of `code`.
CommonInstruction read_common_instruction(ByteView code);

}  // namespace branchfuzz
