#include "engine/coverage/blockers/callee.h"

#include <algorithm>

namespace branchfuzz {
namespace {

std::string_view callee_name(const Decision& decision, std::size_t call) {
    const CodeMap& map = decision.module->map;
    const std::uint32_t block = decision.steps[call].block;
    if (const auto import = map.imports.find(block); import != map.imports.end())
        return import->second;
    const std::uint32_t target = map.blocks[block].target;
    const Symbol* const symbol =
        target != kNone ? map.functions[map.blocks[target].function].symbol : nullptr;
    return symbol != nullptr ? symbol->name : std::string_view();
}

}  // namespace

Callee::Callee(const Decision& decision) {
    if (!decision.call) return;
    const std::size_t call = *decision.call;
    const std::string_view name = callee_name(decision, call);
    const auto has = [&](std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(parts, [&](std::string_view part) {
            return name.find(part) != std::string_view::npos;
        });
    };
    const ModuleFile* const file = decision.module->symbols->file();
    const bool is_for_windows = file != nullptr && file->is_for_windows();
    const auto is_given = [&](ZydisRegister on_linux, ZydisRegister on_windows) {
        return decision.writer_of(is_for_windows ? on_windows : on_linux, call).has_value();
    };
    if (has({"cmp", "strstr", "strcasestr"})) {
        kind = Kind::compares;
    } else if (has({"chr", "strspn", "strcspn", "strpbrk", "memmem", "scanf", "regexec",
                    "fnmatch"})) {
        kind = Kind::scans;
    } else if (is_given(ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX)) {
        kind = Kind::may_compare;
    }
    takes_length = has({"mem", "bcmp", "strn", "Strn"}) ||
                   (!has({"str", "Str"}) && is_given(ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_R8));
}

}  // namespace branchfuzz
