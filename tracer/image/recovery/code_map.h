/// The functions and blocks of a module, found without its source. It is an estimate: data among
/// the code may be taken for code, and a function that is not in the unwinding table may be joined
/// to the one before it.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "tracer/image/disassembly.h"
#include "tracer/image/symbols.h"

namespace branchfuzz {

/// Instructions that run one after the other. A call ends a block.
struct CodeBlock {
    [[nodiscard]] std::uint32_t size() const { return code.end - code.start; }

    CodeRange code;
    /// The offset of its last instruction, which `flow` describes.
    std::uint32_t last = 0;
    Flow flow = Flow::trap;
    /// Padding and PLT entries are in no total.
    bool is_counted = true;

    std::uint32_t function = 0;
    /// The block that follows if no branch is taken, or when a call returns.
    std::uint32_t next = kNone;
    /// The block that a direct branch leads to, or an indirect one through a word that the loader
    /// fills in.
    std::uint32_t target = kNone;
};

struct CodeFunction {
    CodeRange code;
    std::uint32_t first_block = 0;
    std::uint32_t end_block = 0;
    /// Null if it has no name.
    const Symbol* symbol = nullptr;
    /// The first text whose address it takes, which is often the only clue to what it does.
    std::string_view text;
    /// It is in the PLT.
    bool is_stub = false;
};

/// What an indirect jump chooses its target from.
struct JumpTable {
    /// The offset of the instruction that reads an entry.
    std::uint32_t load = 0;
    /// The offset that each entry leads to.
    std::vector<std::uint32_t> entries{};
};

/// Blocks and functions are in order of offset, and refer to each other by index.
struct CodeMap {
    std::vector<CodeBlock> blocks;
    std::vector<CodeFunction> functions;
    /// For a block that ends in a jump through a table, the different blocks that it leads to.
    std::map<std::uint32_t, std::vector<std::uint32_t>> cases;
    /// For a block that ends in a jump through a table, that table.
    std::map<std::uint32_t, JumpTable> tables;
    /// For a block that ends in a branch to an imported function, that function's name.
    std::map<std::uint32_t, std::string_view> imports;
};

/// What runs have shown of a module's code.
struct SeenCode {
    /// Where execution has arrived. Each starts a block.
    std::vector<std::uint32_t> entries;
    /// Instructions that have branched or faulted. Each ends a block.
    std::vector<std::uint32_t> exits;
};

/// The map refers to `symbols`, which must outlive it.
CodeMap recover_code(const CodeImage& image, const Symbols& symbols, const SeenCode& seen = {});

/// The position in `blocks` of the one that holds `offset`, or kNone.
std::uint32_t block_holding(std::span<const CodeBlock> blocks, std::uint32_t offset);

/// The start of the C string at `offset`, if there is a readable one of at least four characters.
std::string_view text_at(const Symbols& symbols, std::uint32_t offset);

}  // namespace branchfuzz
