#include "tracer/marks/c_library.h"

#include <algorithm>
#include <map>
#include <set>

#include "tracer/abi/c_library.h"
#include "tracer/marks/static_allocator.h"

namespace branchfuzz {
namespace {

using MarkKind = abi::CodeMark::Kind;
using Exports = std::vector<ElfFile::Export>;

template <typename Names>
std::optional<std::uint8_t> position_in(const Names& names, std::string_view name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    return static_cast<std::uint8_t>(found - names.begin());
}

std::optional<std::uint8_t> routine_named(std::string_view name) {
    if (name == "memmove") name = "memcpy";
    if (name == "__memcmpeq") name = "memcmp";
    return position_in(abi::kRoutineNames, name);
}

std::optional<std::uint8_t> operator_named(std::string_view name) {
    // The forms that take a place allocate nothing.
    if (name.ends_with("mPv") || name.ends_with("PvS_")) return std::nullopt;
    return position_in(abi::kOperatorPrefixes, name.substr(0, name.starts_with("_Zn") ? 5 : 6));
}

/// Marks each function that the resolver may choose, unless that has a mark.
void mark_variants(const FunctionList& functions, std::uint32_t resolver, abi::CodeMark like,
                   std::map<std::uint32_t, abi::CodeMark>& marks) {
    functions.for_each_instruction(functions.around(resolver).value_or(CodeRange{}),
                                   [&](std::uint32_t, const InstructionOutline& outline) {
                                       const std::optional<CodeRange> variant =
                                           functions.starting_at(outline.reference);
                                       if (!variant) return;
                                       like.offset = variant->start;
                                       like.end = variant->end;
                                       marks.try_emplace(like.offset, like);
                                   });
}

void mark_allocator(const FunctionList& functions, const AllocatorOffsets& allocator,
                    std::map<std::uint32_t, abi::CodeMark>& marks) {
    const auto find_return = [&](std::uint32_t function) {
        std::uint32_t found = 0;
        functions.for_each_instruction(functions.around(function).value_or(CodeRange{}),
                                       [&](std::uint32_t at, const InstructionOutline& outline) {
                                           if (outline.flow == Flow::ret && found == 0) found = at;
                                       });
        return found;
    };
    if (!allocator.contains(abi::Allocator::malloc)) return;
    const std::uint32_t usual_return = find_return(allocator.at(abi::Allocator::malloc));
    if (usual_return == 0) return;
    for (const auto& [function, offset] : allocator) {
        const std::uint32_t own_return = find_return(offset);
        marks.try_emplace(offset,
                          abi::CodeMark{.offset = offset,
                                        .kind = MarkKind::allocator,
                                        .which = static_cast<std::uint8_t>(function),
                                        .detail = own_return != 0 ? own_return : usual_return});
    }
}

void mark_shared_library(const FunctionList& functions, const Exports& exports,
                         std::map<std::uint32_t, abi::CodeMark>& marks) {
    AllocatorOffsets allocator;
    for (const ElfFile::Export& each : exports) {
        if (const auto which = position_in(abi::kAllocatorNames, each.name))
            allocator[static_cast<abi::Allocator>(*which)] = each.offset;
        if (const auto which = each.is_resolver ? routine_named(each.name) : std::nullopt)
            mark_variants(functions, each.offset, {.kind = MarkKind::routine, .which = *which},
                          marks);
    }
    for (const ElfFile::Export& each : exports) {
        if (each.is_resolver)
            mark_variants(functions, each.offset, {.kind = MarkKind::wide_loads}, marks);
    }
    mark_allocator(functions, allocator, marks);
}

void mark_static_program(const FunctionList& functions,
                         std::map<std::uint32_t, abi::CodeMark>& marks) {
    for (const std::uint32_t resolver : functions.elf().resolvers())
        mark_variants(functions, resolver, {.kind = MarkKind::unknown_routine, .detail = resolver},
                      marks);
    // Unless its routines are known, their wide loads would be taken for errors.
    if (!marks.empty()) mark_allocator(functions, recognise_allocator(functions), marks);
}

}  // namespace

LibraryMarks find_library_marks(const ElfFile& elf) {
    const Exports exports = elf.exports();
    const auto has = [&](std::string_view name) {
        return std::ranges::count(exports, name, &ElfFile::Export::name) != 0;
    };
    LibraryMarks found;
    // The loader has routines of its own, with no names.
    if (has("_rtld_global")) return {{{.end = UINT32_MAX, .kind = MarkKind::wide_loads}}};

    std::map<std::uint32_t, abi::CodeMark> marks;
    if (has("gnu_get_libc_version")) {
        mark_shared_library(FunctionList(elf), exports, marks);
    } else if (mentions_allocator(elf)) {
        mark_static_program(FunctionList(elf), marks);
    } else {
        found.has_own_malloc = has("malloc");
    }

    const bool is_cpp_library = has("__cxa_throw") && has("_ZSt15set_new_handlerPFvvE");
    for (const ElfFile::Export& each : exports) {
        const std::optional<std::uint8_t> which = operator_named(each.name);
        if (!which) continue;
        // Two forms with one body cannot be told apart.
        const auto [mark, is_new] = marks.try_emplace(
            each.offset,
            abi::CodeMark{.offset = each.offset, .kind = MarkKind::cpp_operator, .which = *which});
        if (!is_cpp_library || mark->second.which != *which) found.has_own_operators = true;
    }
    for (const auto& [offset, mark] : marks) found.marks.push_back(mark);
    return found;
}

}  // namespace branchfuzz
