#pragma once

#include <cstdint>
#include <string>

#include "tracer/image/code_image.h"

namespace branchfuzz {

/// No offset, or no index.
constexpr std::uint32_t kNone = UINT32_MAX;

/// Where execution goes from an instruction.
enum class Flow : std::uint8_t {
    onward,
    conditional,
    jump,
    call,
    indirect_jump,
    indirect_call,
    ret,
    /// It faults, or is no instruction.
    trap,
};

/// Whether the next instruction can run after such a one, at once or when a call returns.
constexpr bool goes_on(Flow flow) {
    return flow == Flow::onward || flow == Flow::conditional || flow == Flow::call ||
           flow == Flow::indirect_call;
}

/// What it takes to find code and tell it from data.
struct InstructionOutline {
    /// 0 if there is no instruction.
    std::uint8_t length = 0;
    Flow flow = Flow::trap;
    /// Such as linkers and assemblers put between functions.
    bool is_padding = false;
    bool is_system_call = false;
    /// Such as compilers never write, but data often reads as.
    bool is_unlikely = false;
    /// Where a direct branch goes, or the word that an indirect one reads.
    std::uint32_t target = kNone;
    /// An offset whose address it takes.
    std::uint32_t reference = kNone;
};

InstructionOutline outline_at(const CodeImage& image, std::uint32_t offset);

/// In Intel syntax, with offsets for relative addresses; `(bad)` if there is no instruction.
std::string disassemble(const CodeImage& image, std::uint32_t offset);

/// The bytes of the constant that an instruction compares, or of a long one that it loads, in the
/// order of memory; empty unless all are printable ASCII. Such a constant is often a magic value.
std::string constant_as_characters(const CodeImage& image, std::uint32_t offset);

}  // namespace branchfuzz
