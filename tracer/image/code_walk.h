#pragma once

#include <cstdint>
#include <vector>

#include "tracer/image/module_set.h"
#include "tracer/model/location.h"

namespace branchfuzz {

/// How the CPU reads code. Targets are 64-bit; a recording may hold the others.
enum class CpuMode : std::uint8_t { bits64, bits32, bits16 };

/// An instruction that may not be followed by the next one.
struct FlowStop {
    enum class Kind : std::uint8_t {
        conditional,
        jump,
        call,
        indirect_jump,
        indirect_call,
        ret,
        /// A system call, a trap or a far branch.
        far,
        /// The module has no instruction at `at`.
        no_code,
        /// A loop with no way out, or more straight code than is worth walking.
        endless,
    };

    Kind kind = Kind::no_code;
    std::uint32_t at = 0;
    /// The next instruction, and where a direct branch goes.
    std::uint32_t next = 0;
    std::uint32_t target = 0;
};
using StopKind = FlowStop::Kind;

struct BranchShape {
    /// `taken` stands for any conditional branch.
    BranchKind kind;
    std::uint8_t length;
};

bool has_code(const ModuleSet& modules, Location location);

/// Nothing unless the stop is a near branch.
std::optional<BranchShape> shape_of(const FlowStop& stop);

/// What the instruction at `offset` is, if it is a near branch.
std::optional<BranchShape> branch_at(const CodeImage& image, std::uint32_t offset,
                                     CpuMode mode = CpuMode::bits64);

/// The call that returns to `offset`, if one ends there.
std::optional<BranchShape> call_ending_at(const CodeImage& image, std::uint32_t offset);

/// The first stop at or after `offset`.
FlowStop next_stop(const CodeImage& image, std::uint32_t offset, CpuMode mode);

/// The first stop whose successor cannot be read from the code: it walks through direct jumps and
/// calls. Adds to `returns` the return addresses of those calls, the oldest first.
FlowStop walk_to_decision(const CodeImage& image, std::uint32_t offset, CpuMode mode,
                          std::vector<std::uint32_t>& returns);

}  // namespace branchfuzz
