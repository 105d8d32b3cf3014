#pragma once

#include <optional>
#include <vector>

#include "tracer/image/decoded.h"
#include "tracer/model/outcome.h"

namespace branchfuzz {

/// An instruction that is about to run, such as the one that a crash stopped at, with the registers
/// that it has.
class Culprit {
public:
    using Registers = decltype(Crash::registers);

    struct Access {
        /// Unknown if it depends on a vector, or on a segment whose base is not known.
        std::optional<std::uint64_t> address;
        std::uint64_t size = 0;
        bool writes = false;
        /// Its position among the operands.
        std::size_t operand = 0;
    };

    Culprit(ByteView code, std::uint64_t pc, const Registers& registers,
            std::optional<std::uint64_t> fs_base = {})
        : decoded_(code), pc_(pc), registers_(registers), fs_base_(fs_base) {}
    explicit Culprit(const Crash& crash)
        : Culprit(crash.instruction, static_cast<std::uint64_t>(crash.pc), crash.registers) {}

    [[nodiscard]] const Decoded& decoded() const { return decoded_; }
    /// In the order of the operands.
    [[nodiscard]] std::vector<Access> accesses() const;
    /// The one that has failed at `address`; nothing if there are none.
    [[nodiscard]] std::optional<Access> access_at(std::uint64_t address) const;
    /// The one that the CPU refuses, with no address given: it is impossible, or misaligned.
    [[nodiscard]] std::optional<Access> refused_access() const;
    /// Of a general register or rip. That of no register is 0.
    [[nodiscard]] std::optional<std::uint64_t> value_of(ZydisRegister name) const;

private:
    [[nodiscard]] std::optional<std::uint64_t> address_of(const ZydisDecodedOperand& operand) const;

    Decoded decoded_;
    std::uint64_t pc_;
    Registers registers_;
    std::optional<std::uint64_t> fs_base_;
};

}  // namespace branchfuzz
