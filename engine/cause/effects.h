/// Which bits an instruction's results are made from.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "tracer/image/decoded.h"

namespace branchfuzz {

/// Offsets in one array of bytes that stands for all of a thread's registers. The general ones come
/// first, eight bytes each. The flags count as one byte, and so does each register of the x87.
namespace register_file {

constexpr std::uint16_t kStackPointer = 4 * 8;
constexpr std::uint16_t kFlags = 16 * 8;
/// No register: what a branch or a division acts on. That is its target, its flags or its divisor.
constexpr std::uint16_t kSubject = kFlags + 8;
constexpr std::uint16_t kX87 = kSubject + 8;
constexpr std::uint16_t kMasks = kX87 + 8;
constexpr std::uint16_t kVectors = 256;
constexpr std::uint16_t kSize = kVectors + (32 * 64);

/// A bit for the register that holds `offset`.
constexpr std::uint64_t unit_of(unsigned offset) {
    return std::uint64_t{1} << (offset < kVectors ? offset / 8
                                                  : (kVectors / 8) + ((offset - kVectors) / 64));
}

}  // namespace register_file

/// Some bytes of the registers, or of what the instruction accesses.
struct Part {
    enum class Space : std::uint8_t { first_access, second_access, registers };

    [[nodiscard]] bool is_memory() const { return space != Space::registers; }
    [[nodiscard]] Part piece(unsigned at, unsigned bytes) const {
        return {space, static_cast<std::uint16_t>(offset + at), static_cast<std::uint16_t>(bytes)};
    }
    bool operator==(const Part&) const = default;

    Space space = Space::registers;
    std::uint16_t offset = 0;
    /// 0 for an operand that holds no data, such as a constant.
    std::uint16_t size = 0;
};

/// One way in which a result depends on an operand. All rules but `copy` and `mix` are for parts of
/// at most eight bytes.
struct Link {
    enum class Rule : std::uint8_t {
        /// Each bit stays in its place.
        copy,
        /// Any bit may depend on any.
        mix,
        /// A bit depends on those in its place and below, as in a sum.
        carry,
        shift_left,
        shift_right,
        shift_signed,
        rotate_left,
        rotate_right,
        /// As `mix`, of the lowest bit that is set in the instruction's note.
        lowest_set,
    };
    /// For `count`: the instruction's note has it.
    static constexpr int kNoted = -1;

    Part to;
    Part from;
    Rule rule = Rule::copy;
    /// Of a shift or a rotation. For `mix`, unless it is 0, the only bits of `to` that it makes.
    int count = 0;
    /// The bits of the first eight bytes of `from` that count.
    std::uint64_t mask = UINT64_MAX;
};

struct Effects {
    enum class Kind : std::uint8_t {
        computes,
        /// It only copies, perhaps to a wider register.
        moves,
        /// As `moves`, unless it has a note.
        may_move,
        /// It copies or fills as much as its accesses say.
        repeats_move,
        repeats_store,
        /// A conditional branch.
        decides,
    };

    struct Access {
        /// A bit for each general register that its address is made from, without rsp.
        std::uint16_t registers = 0;
        /// Its address is rsp or rbp, and a constant.
        bool is_by_rsp = false;
        bool is_by_rbp = false;
    };

    /// Makes a result of `to`. As on the CPU, that may clear the rest of its register.
    void overwrite(Part to, bool clears_vector = false);
    /// Unless either part is empty.
    void link(const Link& link);

    Kind kind = Kind::computes;
    /// Unless 0, the note has a bit for each lane of so many bytes that is accessed.
    std::uint8_t masked_lane = 0;
    std::array<Access, 2> accesses{};
    std::vector<Part> overwritten{};
    std::vector<Link> links{};
    /// As `unit_of` has them.
    std::uint64_t units_read = 0;
    std::uint64_t units_written = 0;
};

/// An instruction with a Part for each operand, without those that are masks or hold the flags.
struct Operands {
    explicit Operands(const Decoded& instruction);

    const Decoded& decoded;
    std::string_view name;
    /// Those in the assembly text, and then the others.
    std::vector<Part> parts;
    std::vector<const ZydisDecodedOperand*> given;
    std::size_t visible = 0;
    /// The last that is a constant.
    std::optional<std::uint64_t> constant;
};

Effects effects_of(const Decoded& instruction);

/// For an instruction that writes a vector or reads one. Returns false if it knows no better than
/// that all results depend on all operands.
bool add_vector_effects(const Operands& operands, Effects& effects);

}  // namespace branchfuzz
