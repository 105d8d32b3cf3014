#include "engine/crash/instruction.h"

namespace branchfuzz {

std::vector<Instruction> straight_code(const CodeImage& image, std::uint32_t offset) {
    constexpr std::size_t kLongest = 1 << 20;
    std::vector<Instruction> code;
    while (code.size() < kLongest && (code.empty() || !code.back().is_branch())) {
        const Instruction next = instruction_at(image, offset);
        if (next.length == 0) break;
        code.push_back(next);
        offset = next.end();
    }
    return code;
}

bool returns_to_pushed_address(const CodeImage& image, std::uint32_t offset) {
    bool pushed = false;
    for (const Instruction& instruction : straight_code(image, offset)) {
        const std::string text = disassemble(image, instruction.offset);
        if (text.starts_with("push ")) pushed = true;
        if (text.starts_with("pop") || text == "leave" || text.find(" rsp,") != std::string::npos)
            pushed = false;
    }
    return pushed;
}

}  // namespace branchfuzz
