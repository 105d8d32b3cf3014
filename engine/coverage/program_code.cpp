#include "engine/coverage/program_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/coverage/parallel.h"

namespace branchfuzz {
namespace {

void add_seen(const CorpusCoverage& corpus, std::map<ModuleId, SeenCode>& seen) {
    for (const auto* edges : {&corpus.edges, &corpus.arrivals}) {
        for (const EdgeCoverage& each : *edges) {
            seen[each.edge.from.module].exits.push_back(each.edge.from.offset);
            seen[each.edge.to.module].entries.push_back(each.edge.to.offset);
        }
    }
    for (const InputCoverage& input : corpus.inputs) {
        if (!input.outcome || !input.outcome->crash.is_fault) continue;
        const Location fault = input.outcome->crash.location;
        seen[fault.module].exits.push_back(fault.offset);
    }
    seen.erase(ModuleId::none);
}

}  // namespace

ProgramCode::ProgramCode(const ModuleSet& modules,
                         const std::vector<const CorpusCoverage*>& corpora)
    : module_set_(modules), symbolizer_(modules) {
    std::map<ModuleId, SeenCode> seen;
    for (const CorpusCoverage* corpus : corpora) add_seen(*corpus, seen);
    for (const auto& [id, code] : seen)
        modules_.push_back({id, &modules.at(id), &symbolizer_.of(id)});
    // Ids depend on which worker came first, so they must not decide the order.
    std::ranges::sort(modules_, {}, [](const ModuleCode& code) {
        return std::tie(code.module->name, code.module->image.identity());
    });
    for_each_index(modules_.size(), [&](std::size_t index) {
        ModuleCode& code = modules_[index];
        code.map = recover_code(code.module->image, *code.symbols, seen.at(code.id));
    });

    for (const ModuleCode& code : modules_) {
        positions_.emplace(code.id, positions_.size());
        for (const Symbol& symbol : code.symbols->functions()) {
            if (symbol.is_global && !symbol.is_stub)
                exports_.emplace(symbol.name, code.at(symbol.offset));
        }
    }
}

std::optional<Location> ProgramCode::target_of(const ModuleCode& code, std::uint32_t block) const {
    if (const std::uint32_t target = code.map.blocks[block].target; target != kNone)
        return code.start_of(target);
    const auto import = code.map.imports.find(block);
    const auto found =
        import != code.map.imports.end() ? exports_.find(import->second) : exports_.end();
    return found != exports_.end() ? std::optional(found->second) : std::nullopt;
}

std::string ProgramCode::function_name(Location location) const {
    if (location.is_outside()) return describe(location);
    const ModuleCode& code = modules_[position_of(location.module)];
    if (const Symbol* symbol = code.symbols->function_at(location.offset))
        return symbol->display_name();
    const std::uint32_t block = block_holding(code.map.blocks, location.offset);
    if (block == kNone) return describe(location);
    return describe(code.at(code.map.functions[code.map.blocks[block].function].code.start));
}

std::optional<std::string> ProgramCode::source_of(Location location) const {
    const std::optional<SourceLine> line = symbolizer_.line_at(location);
    if (!line) return std::nullopt;
    return fmt::format("{}:{}", line->file, line->line);
}

}  // namespace branchfuzz
