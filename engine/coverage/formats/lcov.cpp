#include "engine/coverage/formats/lcov.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/image/debug_info.h"

namespace branchfuzz {
namespace {

struct SourceFile {
    struct Function {
        [[nodiscard]] std::uint64_t count() const { return std::max(calls, calls_of_parts); }

        std::uint32_t line = 0;
        std::uint64_t calls = 0;
        std::uint64_t calls_of_parts = 0;
    };
    /// How often each way was taken.
    using Decision = std::vector<std::uint64_t>;

    std::map<std::string, Function> functions;
    std::map<std::uint32_t, std::uint64_t> lines;
    std::map<std::uint32_t, std::vector<Decision>> decisions;
};

using Sources = std::map<std::string_view, SourceFile>;

/// A line has run as often as its busiest statement, in each function that has a copy of it.
void add_lines(const ProgramCoverage& coverage, const ModuleCode& module, Sources& sources) {
    using Copy = std::tuple<std::string_view, std::uint32_t, std::uint32_t>;
    // Stray parts of a statement count only where it has no proper start.
    std::map<Copy, std::pair<bool, std::uint64_t>> copies;
    for (const DebugInfo::Line& row : module.symbols->debug_info().lines()) {
        const std::uint32_t block = block_holding(module.map.blocks, row.code.start);
        if (block == kNone || !module.map.blocks[block].is_counted) continue;
        auto& best = copies[{row.source.file, row.source.line, module.map.blocks[block].function}];
        best = std::max(
            best, {row.is_statement, count_at(coverage.instructions, module.at(row.code.start))});
    }
    for (const auto& [copy, best] : copies)
        sources[std::get<0>(copy)].lines[std::get<1>(copy)] += best.second;
}

void add_decisions(const ProgramCoverage& coverage, const ModuleCode& module, Sources& sources) {
    for (std::uint32_t index = 0; index < module.map.blocks.size(); ++index) {
        const CodeBlock& block = module.map.blocks[index];
        if (block.flow != Flow::conditional && !module.map.cases.contains(index)) continue;
        const std::optional<SourceLine> source = module.symbols->line_at(block.last);
        if (!source) continue;
        SourceFile& file = sources[source->file];
        SourceFile::Decision& decision = file.decisions[source->line].emplace_back();
        for (const Way& way : coverage.ways_of(module, index))
            decision.push_back(way.edge != nullptr ? way.edge->count : 0);
        // Readers refuse a branch that has run on a line that has not.
        std::uint64_t& line = file.lines[source->line];
        if (line == 0) line = count_at(coverage.instructions, module.at(block.last));
    }
}

/// DWARF has no mangled name for a C++ function that is local to its file, but the symbols may.
std::string linkage_name(const DebugInfo::Function& function, const Symbols& symbols) {
    const Symbol* symbol = function.is_inlined ? nullptr : symbols.function_at(function.entry);
    const bool is_better =
        symbol != nullptr && symbol->name.starts_with("_Z") && !function.name.starts_with("_Z");
    return is_better ? std::string(symbol->name.substr(0, symbol->name.find('.'))) : function.name;
}

/// GCC makes `f.part.0` of the rest of `f`, and DWARF calls that a copy too.
bool is_split_off(const DebugInfo::Function& copy, const Symbols& symbols) {
    const Symbol* symbol = copy.is_inlined ? nullptr : symbols.function_at(copy.entry);
    return symbol != nullptr && symbol->name.find(".part.") != std::string_view::npos;
}

/// How often the start of a copy ran, but for the turns of a loop that the copy starts with.
std::uint64_t entries_of(const DebugInfo::Function& copy, const ProgramCoverage& coverage,
                         const ModuleCoverage& module) {
    const Location entry = module.code->at(copy.entry);
    const auto function =
        std::ranges::lower_bound(module.functions, entry, {}, &FunctionCoverage::start);
    if (!copy.is_inlined && function != module.functions.end() && function->start == entry)
        return function->calls;
    std::uint64_t entries = count_at(coverage.instructions, entry);
    const std::vector<CodeBlock>& blocks = module.code->map.blocks;
    const std::uint32_t block = block_holding(blocks, copy.entry);
    if (block == kNone || blocks[block].code.start != copy.entry) return entries;
    for (const Passage& passage : passages_into(module, block)) {
        const bool is_own = std::ranges::any_of(
            copy.code, [&](CodeRange range) { return range.contains(blocks[passage.from].last); });
        if (is_own && !passage.is_call) entries -= std::min(entries, passage.count);
    }
    return entries;
}

/// An optimiser may enter an inlined copy at several places, and DWARF names one at most. So a copy
/// has run too if one of its statements has.
std::uint64_t calls_of(const DebugInfo::Function& copy, const ProgramCoverage& coverage,
                       const ModuleCoverage& covered) {
    const ModuleCode& module = *covered.code;
    std::uint64_t calls = entries_of(copy, coverage, covered);
    if (calls != 0 || !copy.is_inlined) return calls;
    const std::vector<DebugInfo::Line>& rows = module.symbols->debug_info().lines();
    for (const CodeRange range : copy.code) {
        auto row = std::ranges::lower_bound(
            rows, range.start, {}, [](const DebugInfo::Line& each) { return each.code.start; });
        for (; row != rows.end() && row->code.start < range.end; ++row) {
            // An empty row at the start may be the caller's last.
            const bool is_own = row->code.end > range.start &&
                                row->source.file == copy.source.file &&
                                row->source.line >= copy.source.line;
            if (is_own && row->is_statement)
                calls =
                    std::max(calls, count_at(coverage.instructions, module.at(row->code.start)));
        }
    }
    return calls;
}

void add_functions(const ProgramCoverage& coverage, const ModuleCoverage& covered,
                   Sources& sources) {
    const ModuleCode& module = *covered.code;
    std::vector<DebugInfo::Function> copies = module.symbols->debug_info().functions();
    // Inlined copies go last, to take the names that the others have found.
    std::ranges::stable_sort(copies, {}, &DebugInfo::Function::is_inlined);
    std::map<std::tuple<std::string_view, std::uint32_t, std::string>, std::string> names;
    for (const DebugInfo::Function& copy : copies) {
        std::string name = linkage_name(copy, *module.symbols);
        const auto known =
            names.try_emplace({copy.source.file, copy.source.line, copy.name}, name).first;
        if (copy.is_inlined) name = known->second;
        std::ranges::replace(name, ',', ';');

        SourceFile& file = sources[copy.source.file];
        const auto namesake = file.functions.find(name);
        if (namesake != file.functions.end() && namesake->second.line != copy.source.line)
            name += fmt::format("@{}", copy.source.line);
        SourceFile::Function& function = file.functions[name];
        function.line = copy.source.line;
        (is_split_off(copy, *module.symbols) ? function.calls_of_parts : function.calls) +=
            calls_of(copy, coverage, covered);
    }
}

std::string function_records(const SourceFile& file) {
    std::string places;
    std::string counts;
    std::size_t hit = 0;
    for (const auto& [name, function] : file.functions) {
        places += fmt::format("FN:{},{}\n", function.line, printable(name));
        counts += fmt::format("FNDA:{},{}\n", function.count(), printable(name));
        hit += function.count() != 0 ? 1 : 0;
    }
    return fmt::format("{}{}FNF:{}\nFNH:{}\n", places, counts, file.functions.size(), hit);
}

std::string branch_records(const SourceFile& file) {
    std::string records;
    Share share;
    for (const auto& [line, decisions] : file.decisions) {
        for (std::size_t number = 0; number < decisions.size(); ++number) {
            const SourceFile::Decision& counts = decisions[number];
            const bool ran =
                std::ranges::any_of(counts, [](std::uint64_t count) { return count != 0; });
            for (std::size_t way = 0; way < counts.size(); ++way) {
                records += fmt::format("BRDA:{},{},{},{}\n", line, number, way,
                                       ran ? std::to_string(counts[way]) : "-");
                share.add(counts[way] != 0);
            }
        }
    }
    return fmt::format("{}BRF:{}\nBRH:{}\n", records, share.total, share.covered);
}

std::string line_records(const SourceFile& file) {
    std::string records;
    Share share;
    for (const auto& [line, count] : file.lines) {
        records += fmt::format("DA:{},{}\n", line, count);
        share.add(count != 0);
    }
    return fmt::format("{}LF:{}\nLH:{}\n", records, share.total, share.covered);
}

}  // namespace

std::string lcov_report(const ProgramCoverage& coverage) {
    Sources sources;
    std::string without;
    for (const ModuleCoverage& covered : coverage.modules) {
        const ModuleCode& module = *covered.code;
        if (module.symbols->debug_info().lines().empty()) {
            without += (without.empty() ? "" : ", ") + printable(module.module->name);
            continue;
        }
        add_lines(coverage, module, sources);
        add_decisions(coverage, module, sources);
        add_functions(coverage, covered, sources);
    }
    if (sources.empty()) {
        throw Error(
            "lcov needs source lines, and no covered module has DWARF or a PDB with lines: "
            "{}.\nUse a build with -g or "
            "install its debug file, or use --format html, which needs neither.",
            without);
    }
    if (!without.empty())
        warn("these modules have no DWARF or PDB with lines, and are left out: " + without);

    std::string report;
    for (const auto& [path, file] : sources) {
        if (file.lines.empty()) continue;
        report += fmt::format("TN:\nSF:{}\n{}{}{}end_of_record\n", printable(path),
                              function_records(file), branch_records(file), line_records(file));
    }
    return report;
}

}  // namespace branchfuzz
