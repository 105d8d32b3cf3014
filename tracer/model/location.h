#pragma once

#include <compare>
#include <cstdint>

namespace branchfuzz {

/// A module of a ModuleSet. Ids depend on the order of discovery and are never stored.
enum class ModuleId : std::uint32_t { none = 0 };

/// An address in a running target. It means nothing in another run.
enum class RuntimeAddress : std::uint64_t {};

/// A module and an offset from its lowest loaded page. The zero value is `outside`: the one
/// location that stands for everything in no covered module.
struct Location {
    [[nodiscard]] bool is_outside() const { return module == ModuleId::none; }
    [[nodiscard]] Location with_offset(std::uint64_t other) const {
        return {module, static_cast<std::uint32_t>(other)};
    }
    auto operator<=>(const Location&) const = default;

    ModuleId module = ModuleId::none;
    std::uint32_t offset = 0;
};

enum class BranchKind : std::uint8_t {
    taken,
    not_taken,
    jump,
    call,
    ret,
    indirect_jump,
    indirect_call,
};

/// One executed control transfer, from the branch instruction to the next instruction executed.
struct Branch {
    /// Whether the branch was a decision.
    [[nodiscard]] bool is_edge() const {
        return kind != BranchKind::jump && kind != BranchKind::call && kind != BranchKind::ret;
    }
    bool operator==(const Branch&) const = default;

    Location from;
    Location to;
    BranchKind kind = BranchKind::jump;
    /// The length of the branch instruction, which gives a call's return address.
    std::uint8_t length = 0;
};

/// A branch that was a decision and starts in a covered module.
struct Edge {
    auto operator<=>(const Edge&) const = default;

    Location from;
    Location to;
};

}  // namespace branchfuzz
