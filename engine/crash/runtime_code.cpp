#include "engine/crash/runtime_code.h"

#include <cstring>

#include "engine/crash/instruction.h"
#include "tracer/abi/modules.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes,
                               [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_sanitizers(std::string_view name) {
    return starts_with_any(
        name, {"__asan_", "__ubsan_", "__msan_", "__tsan_", "__lsan_", "__interceptor_",
               "___interceptor_", "__sanitizer_", "_ZN6__asan", "_ZN7__ubsan", "_ZN11__sanitizer"});
}

bool has_runtime_name(std::string_view name) {
    // The program's own function may have been inlined into one of these.
    for (const std::string_view callable :
         {"Ul", "_Function_handler", "_State_impl", "$_", "closure", "call_once", "backtrace"}) {
        if (name.find(callable) != std::string_view::npos) return false;
    }
    return is_sanitizers(name) ||
           starts_with_any(name, {"_ZNSt", "_ZNKSt", "_ZSt", "_ZNSs", "_ZNKSs", "_ZN9__gnu_cxx",
                                  "_ZNK9__gnu_cxx", "_ZN10__cxxabiv1", "__cxa_", "_Unwind_",
                                  "_ZN4core", "_ZN3std", "_ZN5alloc", "__rust_", "rust_panic"});
}

/// Where the C library starts in a static program; else kNone. The entry point takes the address of
/// main and calls that function, in musl through one more.
std::uint32_t start_of_c_library(const CodeImage& image, std::uint32_t entry) {
    constexpr std::uint32_t kNear = 128;
    std::uint32_t lowest_reference = kNone;
    std::uint32_t at = entry;
    for (int step = 0; step < 2 && at - entry < kNear; ++step) {
        const std::vector<Instruction> code = straight_code(image, at);
        if (code.empty() || code.back().reads_slot()) return kNone;
        for (const Instruction& each : code) {
            if (!image.code_at(each.reference).empty())
                lowest_reference = std::min(lowest_reference, each.reference);
        }
        at = code.back().target;
    }
    const bool is_function = image.function_start(at).value_or(at) == at;
    return at > entry + kNear && lowest_reference < at && is_function ? at : kNone;
}

/// The first function after the entry point that deals with C++ exceptions; else kNone.
std::uint32_t start_of_cpp_library(const CodeImage& image, std::uint32_t entry) {
    const std::string_view code = as_text(image.code_at(entry));
    const std::size_t at = std::min(code.find(kNegatedClass), code.find(kExceptionClass));
    return at != std::string_view::npos ? image.function_start(entry + at).value_or(kNone) : kNone;
}

/// Adds the functions below `start` that the code from there on branches to directly.
void add_called_from(const CodeImage& image, std::uint32_t start, std::set<std::uint32_t>& called) {
    const ByteView code = image.code_at(start);
    for (std::size_t at = 1; at + 5 <= code.size(); ++at) {
        const bool is_conditional = code[at - 1] == 0x0f && code[at] >> 4 == 8;
        if (code[at] != 0xe8 && code[at] != 0xe9 && !is_conditional) continue;
        std::int32_t distance = 0;
        std::memcpy(&distance, &code[at + 1], sizeof distance);
        const auto target = static_cast<std::uint32_t>(start + at + 5 + distance);
        if (target < start && image.function_start(target) == target) called.insert(target);
    }
}

/// A sanitizer's objects lie together, and their entry points are exported even if all else is
/// stripped. Only the weak ones may be the program's.
CodeRange range_of_sanitizer(const Symbols& symbols) {
    CodeRange range{kNone, 0};
    for (const Symbol& symbol : symbols.functions()) {
        if (symbol.is_stub || !is_sanitizers(symbol.name) ||
            symbol.name.find("default") != std::string_view::npos ||
            symbol.name.starts_with("__sanitizer_"))
            continue;
        range = {std::min(range.start, symbol.offset),
                 std::max(range.end, symbol.offset + symbol.size)};
    }
    return range;
}

}  // namespace

RuntimeCode::Parts RuntimeCode::find_parts(ModuleId id) const {
    const Module& module = modules_.at(id);
    if (abi::is_runtime_library(module.name.c_str())) return {{{0, kNone}}};
    Parts parts{{range_of_sanitizer(symbolizer_.of(id))}};
    const std::unique_ptr<ElfFile> elf = ElfFile::open(module.path);
    const std::uint32_t entry = elf ? elf->entry_point().value_or(0) : 0;
    const std::vector<Instruction> first_code = straight_code(module.image, entry);
    // A library's entry point, if it has one, is only where its code starts.
    if (first_code.empty() || !first_code.back().is_call()) return parts;
    parts.ranges.push_back({entry, first_code.back().end()});
    const std::uint32_t start = std::min(start_of_c_library(module.image, entry),
                                         start_of_cpp_library(module.image, entry));
    if (start == kNone) return parts;
    parts.ranges.push_back({start, kNone});
    add_called_from(module.image, start, parts.functions);
    return parts;
}

bool RuntimeCode::contains(Location location) {
    if (location.is_outside()) return true;
    const Symbol* const symbol = symbolizer_.of(location.module).function_at(location.offset);
    if (symbol != nullptr && (symbol->is_stub || has_runtime_name(symbol->name))) return true;
    auto found = parts_.find(location.module);
    if (found == parts_.end())
        found = parts_.emplace(location.module, find_parts(location.module)).first;
    const Parts& parts = found->second;
    const CodeImage& image = modules_.at(location.module).image;
    return parts.functions.contains(image.function_start(location.offset).value_or(kNone)) ||
           std::ranges::any_of(parts.ranges,
                               [&](CodeRange range) { return range.contains(location.offset); });
}

}  // namespace branchfuzz
