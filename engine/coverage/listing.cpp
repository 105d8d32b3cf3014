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

}  // namespace

std::vector<ListedInstruction> list_block(const ProgramCode& program, const ModuleCode& module,
                                          std::uint32_t block) {
    const CodeImage& image = module.module->image;
    const CodeRange code = module.map.blocks[block].code;
    std::vector<ListedInstruction> listed;
    for (std::uint32_t offset = code.start; offset < code.end;) {
        const InstructionOutline instruction = outline_at(image, offset);
        listed.push_back(
            {offset, std::max<std::uint8_t>(instruction.length, 1), disassemble(image, offset),
             instruction.flow == Flow::onward ? note_on_operand(module, offset, instruction)
                                              : note_on_branch(program, module, block)});
        offset += listed.back().length;
    }
    return listed;
}

std::vector<ListedInstruction> list_decision(const ProgramCode& program, const ModuleCode& module,
                                             std::uint32_t block) {
    constexpr std::ptrdiff_t kMost = 5;
    constexpr std::ptrdiff_t kEnough = 2;
    std::vector<ListedInstruction> listed = list_block(program, module, block);
    // It may test what a call has returned, or the flags that another branch has tested.
    const CodeBlock* before = block > 0 ? &module.map.blocks[block - 1] : nullptr;
    if (before != nullptr && before->next == block &&
        (std::ssize(listed) < kEnough || before->flow != Flow::conditional)) {
        const std::vector<ListedInstruction> earlier = list_block(program, module, block - 1);
        listed.insert(listed.begin(), earlier.begin(), earlier.end());
    }
    listed.erase(listed.begin(), listed.end() - std::min(kMost, std::ssize(listed)));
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
