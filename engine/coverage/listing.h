#pragma once

#include <string>
#include <vector>

#include "engine/coverage/blockers/decision.h"

namespace branchfuzz {

struct ListedInstruction {
    [[nodiscard]] std::string with_note() const {
        return note.empty() ? text : text + "  ; " + note;
    }

    std::uint32_t offset;
    std::uint8_t length;
    std::string text;
    /// The function that it leads to, the string that it refers to, or its constant as characters.
    /// It is a target's text.
    std::string note;
};

std::vector<ListedInstruction> list_block(const ProgramCode& program, const ModuleCode& module,
                                          std::uint32_t block);

/// The few instructions that lead up to a branch, with its compare and what leads up to that.
std::vector<ListedInstruction> list_decision(const ProgramCode& program, const Decision& decision);

ListedInstruction list_step(const ProgramCode& program, const Decision& decision, std::size_t step);

/// Such as `"out of memory\n"`.
std::string in_quotes(std::string_view text);

}  // namespace branchfuzz
