#include "tracer/marks/static_allocator.h"

#include <algorithm>
#include <cstring>
#include <set>

namespace branchfuzz {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kUnmapMessage = "munmap_chunk(): invalid pointer\0"sv;

constexpr std::array<std::pair<abi::Allocator, std::string_view>, 4> kAssertedNames{{
    {abi::Allocator::malloc, "__libc_malloc\0"sv},
    {abi::Allocator::calloc, "__libc_calloc\0"sv},
    {abi::Allocator::realloc, "__libc_realloc\0"sv},
    // All the functions that take an alignment lead there.
    {abi::Allocator::memalign, "_mid_memalign\0"sv},
}};

/// It is a short function that calls nothing, tests its argument, and masks the flags off the word
/// before it.
bool looks_like_usable_size(const FunctionList& functions, CodeRange code) {
    constexpr std::uint32_t kLongest = 96;
    if (code.end - code.start > kLongest) return false;
    std::string text;
    functions.for_each_instruction(code, [&](std::uint32_t at, const InstructionOutline&) {
        text += disassemble(functions.image(), at) + '\n';
    });
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    return has("test rdi, rdi") && has("[rdi-0x8]") && has(", 0xfffffffffffffff8") &&
           has(", 0x2\n") && !has("call");
}

/// Of the functions that unmap a block, the inner free takes more than its pointer.
bool looks_like_free(const FunctionList& functions, CodeRange code,
                     const std::set<std::uint32_t>& unmappers) {
    bool unmaps = false;
    functions.for_each_instruction(code, [&](std::uint32_t, const InstructionOutline& outline) {
        unmaps = unmaps || unmappers.contains(outline.target);
    });
    return unmaps && (disassemble(functions.image(), code.start) == "test rdi, rdi" ||
                      disassemble(functions.image(), code.start + 4) == "test rdi, rdi");
}

/// Each goes on to the end of its segment.
std::vector<std::string_view> texts_used_by(const FunctionList& functions, CodeRange code) {
    std::vector<std::string_view> texts;
    functions.for_each_instruction(code, [&](std::uint32_t, const InstructionOutline& outline) {
        if (outline.reference != kNone)
            texts.push_back(as_text(functions.elf().data_at(outline.reference)));
    });
    return texts;
}

}  // namespace

bool mentions_allocator(const ElfFile& elf) {
    const ByteView content = elf.content();
    return elf.section(".interp") == nullptr &&
           memmem(content.data(), content.size(), kUnmapMessage.data(), kUnmapMessage.size()) !=
               nullptr;
}

AllocatorOffsets recognise_allocator(const FunctionList& functions) {
    std::set<std::pair<abi::Allocator, std::uint32_t>> found;
    std::set<std::uint32_t> unmappers;
    for (const CodeRange function : functions.all()) {
        for (const std::string_view text : texts_used_by(functions, function)) {
            if (text.starts_with(kUnmapMessage)) unmappers.insert(function.start);
            for (const auto& [which, name] : kAssertedNames) {
                if (text.starts_with(name)) found.emplace(which, function.start);
            }
        }
    }
    AllocatorOffsets offsets(found.begin(), found.end());
    if (found.size() != kAssertedNames.size() || offsets.size() != found.size()) return {};

    // The rest are in the same object file.
    constexpr std::uint32_t kNear = 32 << 10;
    const std::uint32_t middle = offsets.at(abi::Allocator::malloc);
    for (const CodeRange function : functions.all()) {
        if (function.start + kNear - middle > 2 * kNear) continue;
        if (function.start != offsets.at(abi::Allocator::realloc) &&
            looks_like_free(functions, function, unmappers) &&
            !offsets.emplace(abi::Allocator::free, function.start).second)
            return {};
        if (looks_like_usable_size(functions, function))
            offsets.emplace(abi::Allocator::usable_size, function.start);
    }
    return offsets.contains(abi::Allocator::free) ? offsets : AllocatorOffsets{};
}

}  // namespace branchfuzz
