#include "tracer/image/common_instructions.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <initializer_list>

namespace branchfuzz {
namespace {

// The prefixes that select among the instructions of one opcode, as a set.
constexpr std::uint8_t kNoPrefix = 1;
constexpr std::uint8_t kPrefix66 = 2;
constexpr std::uint8_t kPrefixF3 = 4;
constexpr std::uint8_t kPrefixF2 = 8;
constexpr std::uint8_t kAnyPrefix = 15;
constexpr std::uint8_t kPackedPrefixes = kNoPrefix | kPrefix66;
/// CPUs differ on what 66 does to a branch.
constexpr std::uint8_t kBranchPrefixes = kAnyPrefix & ~kPrefix66;

/// `full` has the operand's size, but at most 32 bits; `wide` may have 64.
enum class Immediate : std::uint8_t { none, byte, full, wide };

struct OpcodeForm {
    /// The values of its ModRM byte's reg field that are known, as a set. 0 if it has no such byte.
    std::uint8_t regs = 0;
    Immediate immediate = Immediate::none;
    /// The prefixes with which it is known.
    std::uint8_t prefixes = 0;
    std::optional<StopKind> stop;
};

constexpr unsigned kEscaped = CommonInstruction::kEscaped;
constexpr unsigned kLeaOpcode = 0x8d;
constexpr unsigned kByteUnaryOpcode = 0xf6;
constexpr unsigned kUnaryOpcode = 0xf7;
constexpr unsigned kIndirectOpcode = 0xff;

/// Intel SDM, volume 2, "Opcode Map".
constexpr auto kOpcodeForms = [] {
    using enum Immediate;
    constexpr std::uint8_t kAnyReg = 0xff;
    std::array<OpcodeForm, 2 * kEscaped> forms{};
    using Ranges = std::initializer_list<std::array<unsigned, 2>>;
    const auto add = [&](OpcodeForm form, Ranges ranges) {
        for (const auto& [first, last] : ranges) {
            for (unsigned opcode = first; opcode <= std::max(first, last); ++opcode)
                forms[opcode] = form;
        }
    };
    for (unsigned arithmetic = 0; arithmetic < 0x40; arithmetic += 8) {
        add({kAnyReg, none, kAnyPrefix}, {{arithmetic, arithmetic + 3}});
        add({0, byte, kAnyPrefix}, {{arithmetic + 4}});
        add({0, full, kAnyPrefix}, {{arithmetic + 5}});
    }
    add({0, none, kAnyPrefix},
        {{0x50, 0x5f}, {0x90, 0x99}, {0xa4, 0xa7}, {0xaa, 0xaf}, {0xc9}, {0x1c8, 0x1cf}});
    add({0, byte, kAnyPrefix}, {{0x6a}, {0xa8}, {0xb0, 0xb7}});
    add({0, full, kAnyPrefix}, {{0x68}, {0xa9}});
    add({0, wide, kAnyPrefix}, {{0xb8, 0xbf}});
    add({kAnyReg, none, kAnyPrefix}, {{0x63}, {0x84, 0x8b}, {kLeaOpcode}, {0xd0, 0xd3}});
    add({kAnyReg, byte, kAnyPrefix}, {{0x6b}, {0x80}, {0x83}, {0xc0, 0xc1}, {0x170}});
    add({kAnyReg, full, kAnyPrefix}, {{0x69}, {0x81}});
    add({0b0000'0001, byte, kAnyPrefix}, {{0xc6}});
    add({0b0000'0001, full, kAnyPrefix}, {{0xc7}});
    add({0b1111'1101, byte, kAnyPrefix}, {{kByteUnaryOpcode}});
    add({0b1111'1101, full, kAnyPrefix}, {{kUnaryOpcode}});
    add({0b0000'0011, none, kAnyPrefix}, {{0xfe}});
    add({0b0101'0111, none, kAnyPrefix}, {{kIndirectOpcode}});

    // No-ops, conditional moves and sets, bit tests and scans, and moves that extend.
    add({kAnyReg, none, kAnyPrefix}, {{0x11e, 0x11f}, {0x140, 0x14f}, {0x190, 0x19f}, {0x1a3}});
    add({kAnyReg, none, kAnyPrefix}, {{0x1af, 0x1b1}, {0x1b6, 0x1b7}, {0x1bb, 0x1c1}});
    add({0b1111'0000, byte, kAnyPrefix}, {{0x1ba}});
    // SSE
    add({kAnyReg, none, kAnyPrefix}, {{0x110, 0x111}, {0x12a}, {0x12c, 0x12d}, {0x151}});
    add({kAnyReg, none, kAnyPrefix}, {{0x158, 0x15a}, {0x15c, 0x15f}});
    add({kAnyReg, none, kPackedPrefixes}, {{0x114, 0x115}, {0x128, 0x129}, {0x12e, 0x12f}});
    add({kAnyReg, none, kPackedPrefixes}, {{0x154, 0x157}, {0x160, 0x16b}, {0x16e}});
    add({kAnyReg, none, kPackedPrefixes}, {{0x174, 0x176}, {0x1d1, 0x1d5}, {0x1d8, 0x1e5}});
    add({kAnyReg, none, kPackedPrefixes}, {{0x1e8, 0x1ef}, {0x1f8, 0x1fe}});
    add({kAnyReg, none, kPackedPrefixes | kPrefixF3}, {{0x16f}, {0x17e, 0x17f}});
    add({kAnyReg, none, kNoPrefix}, {{0x112}, {0x116}});
    add({kAnyReg, none, kPrefix66}, {{0x16c, 0x16d}, {0x1d6}});

    add({0, byte, kBranchPrefixes, StopKind::conditional}, {{0x70, 0x7f}});
    add({0, full, kBranchPrefixes, StopKind::conditional}, {{0x180, 0x18f}});
    add({0, byte, kBranchPrefixes, StopKind::jump}, {{0xeb}});
    add({0, full, kBranchPrefixes, StopKind::jump}, {{0xe9}});
    add({0, full, kBranchPrefixes, StopKind::call}, {{0xe8}});
    add({0, none, kBranchPrefixes, StopKind::ret}, {{0xc3}});
    add({0, none, kNoPrefix, StopKind::far}, {{0x105}});
    return forms;
}();

/// What each byte selects as a prefix; 0 if it is none. Those of segments select nothing.
constexpr auto kPrefixOfByte = [] {
    std::array<std::uint8_t, 256> prefixes{};
    prefixes[0x2e] = prefixes[0x3e] = prefixes[0x64] = prefixes[0x65] = kNoPrefix;
    prefixes[0x66] = kPrefix66;
    prefixes[0xf3] = kPrefixF3;
    prefixes[0xf2] = kPrefixF2;
    return prefixes;
}();

/// Of each ModRM byte, with the SIB byte and the displacement that it asks for.
constexpr auto kOperandLengths = [] {
    std::array<std::uint8_t, 256> lengths{};
    for (unsigned modrm = 0; modrm < lengths.size(); ++modrm) {
        const unsigned mod = modrm >> 6;
        const bool has_sib = mod != 3 && modrm % 8 == 4;
        const bool is_relative = mod == 0 && modrm % 8 == 5;
        lengths[modrm] =
            1 + (has_sib ? 1 : 0) + (mod == 2 || is_relative ? 4 : 0) + (mod == 1 ? 1 : 0);
    }
    return lengths;
}();

unsigned immediate_length(Immediate immediate, bool has_66, bool has_rex_w) {
    static constexpr std::array<std::array<std::uint8_t, 4>, 4> kLengths{
        {{0, 1, 4, 4}, {0, 1, 2, 2}, {0, 1, 4, 8}, {0, 1, 4, 8}}};
    return kLengths[(has_rex_w ? 2 : 0) + (has_66 ? 1 : 0)][static_cast<unsigned>(immediate)];
}

}  // namespace

std::int64_t CommonInstruction::immediate(ByteView code) const {
    if (immediate_at == length) return 0;
    std::int64_t value = 0;
    // The word that ends with the instruction, or else the one that starts with it.
    const unsigned start = length - std::min<unsigned>(length, sizeof value);
    std::memcpy(&value, &code[start], sizeof value);
    return value << (64 - (8 * (length - start))) >> (64 - (8 * (length - immediate_at)));
}

CommonInstruction read_common_instruction(ByteView code) {
    constexpr std::size_t kLongestInstruction = 15;
    if (code.size() < kLongestInstruction) return {};
    // Each instruction waits for the length of the last, so the bytes are loaded once, and what
    // cannot be predicted is computed without a branch.
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, code.data(), sizeof bytes);
    unsigned at = 0;
    const auto skip = [&](unsigned count) {
        bytes >>= 8 * count;
        at += count;
    };
    std::uint8_t prefix = kNoPrefix;
    if (kPrefixOfByte[code[0]] != 0) [[unlikely]] {
        prefix = kPrefixOfByte[code[0]];
        // Assemblers lengthen no-ops with these two.
        skip(code[0] == 0x66 && code[1] == 0x2e ? 2 : 1);
    }
    const bool has_rex_w = (bytes & 0xf8) == 0x48;
    skip(static_cast<unsigned>((bytes & 0xf0) == 0x40));
    const auto escapes = static_cast<unsigned>((bytes & 0xff) == 0x0f);
    skip(escapes);
    const unsigned opcode = (escapes * kEscaped) + (bytes & 0xff);
    skip(1);

    OpcodeForm form = kOpcodeForms[opcode];
    const std::uint8_t modrm = bytes & 0xff;
    const unsigned reg = (modrm >> 3) % 8;
    const auto has_modrm = static_cast<unsigned>(form.regs != 0);
    constexpr unsigned kLeaOfRegister = kLeaOpcode << 2 | 3;
    if ((form.prefixes & prefix) == 0 || (form.regs >> reg & 1) != has_modrm ||
        (opcode << 2 | modrm >> 6) == kLeaOfRegister) {
        return {};
    }
    if ((opcode == kByteUnaryOpcode || opcode == kUnaryOpcode) && reg != 0)
        form.immediate = Immediate::none;
    if (opcode == kIndirectOpcode && (reg == 2 || reg == 4))
        form.stop = reg == 2 ? StopKind::indirect_call : StopKind::indirect_jump;

    const auto sib_lacks_base = static_cast<unsigned>((bytes & 0x07c7) == 0x0504);
    const unsigned end = at + ((kOperandLengths[modrm] + (4 * sib_lacks_base)) & -has_modrm);
    const unsigned length = end + immediate_length(form.immediate, prefix == kPrefix66, has_rex_w);
    return {static_cast<std::uint8_t>(length), static_cast<std::uint8_t>(at),
            static_cast<std::uint8_t>(end), form.stop, static_cast<std::uint16_t>(opcode)};
}

}  // namespace branchfuzz
