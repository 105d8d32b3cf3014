#include "engine/coverage/listing.h"

#include <algorithm>

namespace branchfuzz {
namespace {

std::string note_on_branch(const ProgramCode& program, const ModuleCode& module,
                           std::uint32_t index) {
    const CodeMap& map = module.map;
    const CodeBlock& block = map.blocks[index];
    if (const auto import = map.imports.find(index); import != map.imports.end())
        return demangle(import->second);
    if (block.target == kNone) return {};
    const bool stays =
        block.flow != Flow::call && map.blocks[block.target].function == block.function;
    const Location target = module.start_of(block.target);
    return stays || module.symbols->function_at(target.offset) == nullptr
               ? ""
               : program.function_name(target);
}

std::string note_on_operand(const ModuleCode& module, std::uint32_t offset,
                            const InstructionOutline& instruction) {
    if (instruction.reference != kNone) {
        if (block_holding(module.map.blocks, instruction.reference) != kNone)
            return module.symbols->describe(instruction.reference);
        const std::string_view text = text_at(*module.symbols, instruction.reference);
        if (!text.empty()) return in_quotes(text);
    }
    const std::string characters = constant_as_characters(module.module->image, offset);
    return characters.empty() ? "" : '\'' + characters + '\'';
}

ListedInstruction list_instruction(const ProgramCode& program, const ModuleCode& module,
                                   std::uint32_t block, std::uint32_t offset) {
    const CodeImage& image = module.module->image;
    const InstructionOutline instruction = outline_at(image, offset);
    return {offset, std::max<std::uint8_t>(instruction.length, 1), disassemble(image, offset),
            instruction.flow == Flow::onward ? note_on_operand(module, offset, instruction)
                                             : note_on_branch(program, module, block)};
}

}  // namespace

std::vector<ListedInstruction> list_block(const ProgramCode& program, const ModuleCode& module,
                                          std::uint32_t block) {
    const CodeRange code = module.map.blocks[block].code;
    std::vector<ListedInstruction> listed;
    for (std::uint32_t offset = code.start; offset < code.end; offset += listed.back().length)
        listed.push_back(list_instruction(program, module, block, offset));
    return listed;
}

ListedInstruction list_step(const ProgramCode& program, const Decision& decision,
                            std::size_t step) {
    return list_instruction(program, *decision.module, decision.steps[step].block,
                            decision.steps[step].offset);
}

std::vector<ListedInstruction> list_decision(const ProgramCode& program, const Decision& decision) {
    constexpr std::size_t kLastShown = 4;
    constexpr std::size_t kShownBeforeCompare = 2;
    const std::size_t compare = decision.compare.value_or(0);
    std::vector<ListedInstruction> listed;
    for (std::size_t step = decision.steps.size(); step-- > 0;) {
        if (step < kLastShown || (step >= compare && step <= compare + kShownBeforeCompare) ||
            step == decision.call)
            listed.push_back(list_step(program, decision, step));
    }
    return listed;
}

std::string in_quotes(std::string_view text) {
    std::string quoted = "\"";
    for (const char each : text) {
        switch (each) {
            case '\n': quoted += "\\n"; break;
            case '\t': quoted += "\\t"; break;
            case '"': quoted += "\\\""; break;
            default: quoted += each;
        }
    }
    return quoted + '"';
}

}  // namespace branchfuzz
