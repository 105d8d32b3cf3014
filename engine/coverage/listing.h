#pragma once

#include <string>
#include <vector>

#include "engine/coverage/program_code.h"

namespace branchfuzz {

struct ListedInstruction {
    std::uint32_t offset;
    std::uint8_t length;
    std::string text;
    /// The function that it leads to, the string that it refers to, or its constant as characters.
    /// It is a target's text.
    std::string note;
};

std::vector<ListedInstruction> list_block(const ProgramCode& program, const ModuleCode& module,
                                          std::uint32_t block);

/// The few instructions that lead up to the end of a block, which mostly show what it tests.
std::vector<ListedInstruction> list_decision(const ProgramCode& program, const ModuleCode& module,
                                             std::uint32_t block);

/// Such as `"out of memory\n"`.
std::string in_quotes(std::string_view text);

}  // namespace branchfuzz
