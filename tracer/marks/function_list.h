#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "tracer/image/disassembly.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {

/// An ELF file's code, and the functions of its unwinding table.
class FunctionList {
public:
    /// `elf` must outlive it. Throws an Error if the file is broken.
    explicit FunctionList(const ElfFile& elf);

    [[nodiscard]] const ElfFile& elf() const { return elf_; }
    [[nodiscard]] const CodeImage& image() const { return image_; }

    /// In order of offset.
    [[nodiscard]] const std::vector<CodeRange>& all() const { return functions_; }
    [[nodiscard]] std::optional<CodeRange> around(std::uint32_t offset) const;
    [[nodiscard]] std::optional<CodeRange> starting_at(std::uint32_t offset) const;

    /// Calls `visit(offset, outline)` for each instruction of `code`, as far as they are valid.
    template <typename Visit>
    void for_each_instruction(CodeRange code, Visit visit) const {
        for (std::uint32_t at = code.start; at < code.end;) {
            const InstructionOutline outline = outline_at(image_, at);
            if (outline.length == 0) return;
            visit(at, outline);
            at += outline.length;
        }
    }

private:
    const ElfFile& elf_;
    CodeImage image_;
    std::vector<CodeRange> functions_;
};

}  // namespace branchfuzz
