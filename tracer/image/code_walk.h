#pragma once

#include <cstdint>

#include "tracer/image/elf_image.h"
#include "tracer/model/location.h"

namespace branchfuzz {

/// The first instruction from some start whose successor cannot be read from the code.
struct FlowStop {
    enum class Kind : std::uint8_t {
        conditional,
        /// An indirect jump or call.
        indirect,
        ret,
        /// A system call, a trap, a branch out of the module, bytes that are no code, or a loop
        /// with no way out.
        other,
    };

    Kind kind = Kind::other;
    std::uint32_t at = 0;
    /// Where a conditional branch goes when it is not taken, and when it is.
    std::uint32_t next = 0;
    std::uint32_t target = 0;
};

struct BranchShape {
    /// `taken` stands for any conditional branch.
    BranchKind kind;
    std::uint8_t length;
};

/// What the instruction at `offset` is, if it is a near branch.
std::optional<BranchShape> branch_at(const ElfImage& image, std::uint32_t offset);

/// Walks the code from `offset`, through direct jumps and calls.
FlowStop walk_to_stop(const ElfImage& image, std::uint32_t offset);

}  // namespace branchfuzz
