#pragma once

#include <array>
#include <cstdint>

#include "tracer/runtime/translate/region.h"

namespace branchfuzz::runtime {

/// While it lives, the thread can read all memory whatever its protection key. Linux uses a key to
/// make code executable and not readable.
class KeysLifted {
public:
    KeysLifted();
    KeysLifted(const KeysLifted&) = delete;
    KeysLifted& operator=(const KeysLifted&) = delete;
    ~KeysLifted();

private:
    std::uint32_t rights_ = 0;
};

/// Decodes a region's instructions for the translation of one block. It reads the guest's bytes in
/// stretches, and so must not be kept while the guest runs.
class CodeReader {
public:
    explicit CodeReader(const Region& region) : CodeReader(region, region.key.fetch_end) {}
    /// Nothing at or after `end` is fetched.
    CodeReader(const Region& region, Address end) : region_(region), end_(end) {}

    Instruction decode(Address pc);
    /// OF, SF, ZF, AF and PF, which INC and DEC change; and those with CF.
    static constexpr std::uint16_t kFlagsButCarry = 0x8d4;
    static constexpr std::uint16_t kStatusFlags = 0x8d5;

    /// Whether the code at `pc` is sure to overwrite the flags `at_risk` before anything reads
    /// them.
    bool may_change_flags(Address pc, std::uint16_t at_risk = kFlagsButCarry);

    /// Says that these instructions follow each other, which saves decoding them again.
    void remember(std::span<const Instruction> instructions) { known_ = instructions; }

private:
    const Region& region_;
    Address end_;
    std::span<const Instruction> known_;
    Range held_;
    std::array<std::uint8_t, 128> bytes_;
};

}  // namespace branchfuzz::runtime
