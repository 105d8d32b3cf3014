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
    return {stub || is_unlisted(location) ? location : function_of(modules_, location),
            stub || image.function_start(location.offset) == location.offset, stub,
            follows_canary_check(image, location.offset)};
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
    const ModuleFile* file = symbolizer_.of(site.module).file();
    if (!branch.reads_slot() || file == nullptr) return {};
    const auto [imports, is_new] = imports_.try_emplace(site.module);
    if (is_new) {
        for (const auto& [offset, slot] : file->slots()) {
            if (!slot.symbol.empty()) imports->second.emplace(offset, slot.symbol);
        }
    }
    const auto found = imports->second.find(branch.target);
    return found != imports->second.end() ? demangle(found->second) : "";
}

Location function_of(const ModuleSet& modules, Location location) {
    if (location.is_outside()) return location;
    const CodeImage& image = modules.at(location.module).image;
    return location.with_offset(image.function_start(location.offset).value_or(location.offset));
}

}  // namespace branchfuzz
