#pragma once

#include <optional>
#include <vector>

#include "tracer/image/disassembly.h"

namespace branchfuzz {

struct Instruction : InstructionOutline {
    [[nodiscard]] bool is_branch() const { return flow != Flow::onward && flow != Flow::trap; }
    [[nodiscard]] bool is_call() const { return flow == Flow::call || flow == Flow::indirect_call; }
    /// Whether it is a jump or call through a fixed word of the module, which is then its `target`.
    [[nodiscard]] bool reads_slot() const {
        return (flow == Flow::indirect_jump || flow == Flow::indirect_call) && target != kNone;
    }
    [[nodiscard]] std::uint32_t end() const { return offset + length; }

    std::uint32_t offset = 0;
};

inline Instruction instruction_at(const CodeImage& image, std::uint32_t offset) {
    return {outline_at(image, offset), offset};
}

/// The instructions from `offset` up to and with the first branch, as far as there is code.
std::vector<Instruction> straight_code(const CodeImage& image, std::uint32_t offset);

/// Whether the code from `offset` pushes an address to return to it, as swapcontext does.
bool returns_to_pushed_address(const CodeImage& image, std::uint32_t offset);

}  // namespace branchfuzz
