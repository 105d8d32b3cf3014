#include "engine/crash/code_guide.h"

#include "engine/crash/instruction.h"

namespace branchfuzz {
namespace {

using namespace std::string_view_literals;

bool is_stub(const CodeImage& image, std::uint32_t offset) {
    constexpr std::string_view kEndBranch = "\xf3\x0f\x1e\xfa";
    if (as_text(image.code_at(offset)).starts_with(kEndBranch)) offset += kEndBranch.size();
    const Instruction first = instruction_at(image, offset);
    return first.reads_slot() && !first.is_call();
}

/// Whether the instruction before is `sub`, `xor` or `cmp` of a register and fs:[0x28].
bool follows_canary_check(const CodeImage& image, std::uint32_t offset) {
    constexpr std::uint32_t kLength = 9;
    const std::string_view code = as_text(image.code_at(offset - kLength)).substr(0, kLength);
    return code.size() == kLength && code[0] == '\x64' && code.ends_with("\x25\x28\0\0\0"sv) &&
           "\x2b\x33\x3b"sv.find(code[2]) != std::string_view::npos;
}

using ExceptionRole = CodeGuide::ExceptionRole;

/// `name` is demangled.
ExceptionRole role_by_name(std::string_view name) {
    if (name == "__cxa_begin_catch") return ExceptionRole::begins_catch;
    if (name == "__cxa_end_catch") return ExceptionRole::ends_catch;
    if (name.starts_with("std::rethrow_exception")) return ExceptionRole::rethrows_pointer;
    const bool throws = name.starts_with("__cxa_throw") || name == "__cxa_rethrow" ||
                        name == "_Unwind_Resume" || name.starts_with("std::__throw_");
    return throws ? ExceptionRole::throws : ExceptionRole::none;
}

/// In the GNU library without names. Both functions of a catch look at the exception's class soon,
/// and only the first keeps an argument. The one that throws again has no way back.
ExceptionRole role_by_code(const CodeImage& image, std::uint32_t start) {
    constexpr std::size_t kLongest = 256;
    const std::string_view code = as_text(image.code_at(start)).substr(0, kLongest);
    const auto has = [&](std::string_view constant) {
        const std::size_t at = code.find(constant);
        return at != std::string_view::npos && image.function_start(start + at) == start;
    };
    if (has(kDependentClass)) return ExceptionRole::rethrows_pointer;
    if (!has(kNegatedClass)) return ExceptionRole::none;
    bool returns = false;
    for (Instruction each = instruction_at(image, start);
         each.length != 0 && image.function_start(each.offset) == start;
         each = instruction_at(image, each.end()))
        returns = returns || each.flow == Flow::ret;
    const std::vector<Instruction> first = straight_code(image, start);
    if (!returns || first.empty() || !first.back().is_call()) return ExceptionRole::none;
    const bool keeps_argument = std::ranges::any_of(first, [&](const Instruction& each) {
        return disassemble(image, each.offset).ends_with(", rdi");
    });
    return keeps_argument ? ExceptionRole::begins_catch : ExceptionRole::ends_catch;
}

}  // namespace

CodeGuide::Facts CodeGuide::facts_of(Location location) {
    const std::uint32_t number = known_.intern(location);
    if (number == facts_.size()) facts_.push_back(find_facts(location));
    return facts_[number];
}

CodeGuide::Facts CodeGuide::find_facts(Location location) {
    if (location.is_outside()) return {};
    const CodeImage& image = image_of(location);
    const bool stub = is_stub(image, location.offset);
    const bool starts_function = stub || image.function_start(location.offset) == location.offset;
    return {stub || is_unlisted(location) ? location : function_of(modules_, location),
            starts_function, stub, follows_canary_check(image, location.offset),
            role_at(location, starts_function)};
}

ExceptionRole CodeGuide::role_at(Location location, bool starts_function) {
    if (const std::string import = import_at(location); !import.empty())
        return role_by_name(import);
    if (!starts_function) return ExceptionRole::none;
    const Symbol* const symbol = symbols_of(location).function_at(location.offset);
    return symbol != nullptr ? role_by_name(demangle(symbol->name))
                             : role_by_code(image_of(location), location.offset);
}

/// An image knows only where functions start, so it takes such code for part of the one before.
bool CodeGuide::is_unlisted(Location location) {
    const ModuleFile* file = symbolizer_.of(location.module).file();
    if (file == nullptr) return recorded_.contains(location) && recorded_[location].is_unlisted;
    const auto [entry, is_new] = functions_.try_emplace(location.module);
    std::vector<CodeRange>& functions = entry->second;
    if (is_new) std::ranges::sort(functions = file->layout().functions);
    const auto after = std::ranges::upper_bound(functions, location.offset, {}, &CodeRange::start);
    return after == functions.begin() || !std::prev(after)->contains(location.offset);
}

PlaceName CodeGuide::name_of(Location location) {
    if (location.is_outside()) return {};
    PlaceName name{.function = symbolizer_.describe(location),
                   .import = import_at(location),
                   .is_unlisted = is_unlisted(location)};
    if (const std::optional<SourceLine> source = symbolizer_.line_at(location)) {
        name.file = source->file;
        name.line = source->line;
    }
    // The machine that wrote a record may have had debug files that this one lacks.
    const auto recorded = recorded_.find(location);
    return recorded != recorded_.end() && name.file.empty() ? recorded->second : name;
}

std::string CodeGuide::callee_of(const StackFrame& frame) {
    if (frame.callee.is_outside()) return import_at(frame.site);
    const Symbol* function = symbolizer_.of(frame.callee.module).function_at(frame.callee.offset);
    return function != nullptr ? std::string(function->name) : "";
}

std::string CodeGuide::import_at(Location site) {
    if (site.is_outside()) return {};
    const Instruction branch = instruction_at(image_of(site), site.offset);
    const ModuleFile::Slot* const slot =
        branch.reads_slot() ? slot_at(site.with_offset(branch.target)) : nullptr;
    return slot != nullptr ? demangle(slot->symbol) : "";
}

std::optional<std::uint32_t> CodeGuide::target_of_slot(Location slot) {
    const ModuleFile::Slot* const found = slot_at(slot);
    // One with a symbol may be bound to another module's.
    return found != nullptr && found->symbol.empty() ? found->target : std::nullopt;
}

const ModuleFile::Slot* CodeGuide::slot_at(Location slot) {
    const ModuleFile* file = symbols_of(slot).file();
    if (file == nullptr) return nullptr;
    const auto [slots, is_new] = slots_.try_emplace(slot.module);
    if (is_new) slots->second = file->slots();
    const auto found = slots->second.find(slot.offset);
    return found != slots->second.end() ? &found->second : nullptr;
}

Location function_of(const ModuleSet& modules, Location location) {
    if (location.is_outside()) return location;
    const CodeImage& image = modules.at(location.module).image;
    return location.with_offset(image.function_start(location.offset).value_or(location.offset));
}

}  // namespace branchfuzz
