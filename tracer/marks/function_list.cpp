#include "tracer/marks/function_list.h"

#include <algorithm>

#include "tracer/image/eh_frame.h"

namespace branchfuzz {

FunctionList::FunctionList(const ElfFile& elf)
    : elf_(elf), image_(CodeImage::parse(elf.content())) {
    if (const std::optional<std::uint32_t> frames = elf.eh_frame())
        functions_ = read_eh_frame(elf.data_at(*frames), *frames, elf.link_address());
    std::ranges::sort(functions_);
}

std::optional<CodeRange> FunctionList::around(std::uint32_t offset) const {
    const auto after = std::ranges::upper_bound(functions_, offset, {}, &CodeRange::start);
    if (after == functions_.begin() || !after[-1].contains(offset)) return std::nullopt;
    return after[-1];
}

std::optional<CodeRange> FunctionList::starting_at(std::uint32_t offset) const {
    const std::optional<CodeRange> function = around(offset);
    return function && function->start == offset ? function : std::nullopt;
}

}  // namespace branchfuzz
