#include "engine/coverage/formats/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/coverage/formats/text_blockers.h"
#include "engine/coverage/formats/text_section.h"
#include "engine/coverage/listing.h"
#include "engine/coverage/threshold.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"
#include "tracer/base/text_table.h"

namespace branchfuzz {
namespace {

using std::to_string;
using Functions = std::vector<const FunctionCoverage*>;

std::string share_text(const Share& share) {
    if (share.total == 0) return "-";
    return fmt::format("{}/{} {:>6}", share.covered, share.total, percent_text(share));
}

template <typename T>
std::span<const T> first_of(const std::vector<T>& all, std::size_t top) {
    return std::span(all).first(std::min(top, all.size()));
}

/// Its location; and its name or, for want of one, a string that it uses.
std::string label_of(const ProgramCode& code, Location function, std::string_view text = {}) {
    const std::string location = code.describe(function);
    const std::string name = code.function_name(function);
    if (name != location) return location + "  " + name;
    return text.empty() ? location : location + "  uses " + in_quotes(text);
}

std::string modules_table(const ProgramCoverage& coverage) {
    TextTable table({"functions", "blocks", "branches", "edges", "module"});
    const auto add = [&](const Totals& totals, const std::string& name) {
        table.add({share_text(totals.functions), share_text(totals.blocks),
                   share_text(totals.branches), to_string(totals.edges), name});
    };
    for (const ModuleCoverage& module : coverage.modules)
        add(module.totals, module.code->module->name);
    if (coverage.modules.size() != 1) add(coverage.totals, "(all)");
    return table.text();
}

std::string outcome_of(const InputCoverage& input) {
    const std::string text = input.describe_outcome();
    return text.substr(0, text.find(':'));
}

std::string outcomes_table(const CorpusCoverage& corpus) {
    std::map<std::string, std::size_t> counts;
    for (const InputCoverage& input : corpus.inputs) ++counts[outcome_of(input)];
    TextTable table({"inputs", "outcome"});
    for (const auto& [outcome, count] : counts) table.add({to_string(count), outcome});
    return table.text();
}

std::string blockers_sections(const CoverageReport& report, std::size_t top) {
    // Few of the other kinds are shown unless all are asked for, or there is room for them.
    constexpr std::size_t kFewest = 3;
    constexpr std::array kTitles{
        "Blockers that an input could turn, by the uncovered code behind them",
        "Blockers that were not seen to depend on the input",
        "Blockers that do not depend on the input: each needs another option or setting"};
    std::string text;
    std::size_t room = top;
    for (std::size_t kind = 0; kind < kTitles.size(); ++kind) {
        const std::span<const Blocker> blockers = std::ranges::equal_range(
            report.blockers, static_cast<Dependence>(kind), {},
            [](const Blocker& blocker) { return blocker.explanation.dependence; });
        const std::size_t count = std::min({blockers.size(), top, std::max(room, kFewest)});
        room -= std::min(room, count);
        std::string body;
        for (const Blocker& blocker : blockers.first(count))
            body += blocker_text(report.coverage, blocker);
        text += text_section(kTitles.at(kind), body, blockers.size(), count);
    }
    return text;
}

/// Those with the most blocks that never ran come first.
Functions functions_of(const ProgramCoverage& coverage, bool reached) {
    Functions functions;
    for (const ModuleCoverage& module : coverage.modules) {
        for (const FunctionCoverage& function : module.functions) {
            if ((function.totals.functions.covered != 0) == reached) functions.push_back(&function);
        }
    }
    std::ranges::stable_sort(functions, std::greater(), [](const FunctionCoverage* each) {
        return each->totals.blocks.missed();
    });
    return functions;
}

std::string reached_section(const ProgramCoverage& coverage, std::size_t top) {
    const Functions functions = functions_of(coverage, true);
    TextTable table({"blocks", "branches", "calls", "function"});
    for (const FunctionCoverage* each : first_of(functions, top)) {
        table.add({share_text(each->totals.blocks), share_text(each->totals.branches),
                   to_string(each->calls), label_of(coverage.code, each->start, each->code->text)});
    }
    return text_section("Functions reached, by the blocks that they miss", table.text(),
                        functions.size(), top);
}

std::string unreached_section(const ProgramCoverage& coverage, std::size_t top) {
    const Functions functions = functions_of(coverage, false);
    TextTable table({"blocks", "bytes", "function"});
    for (const FunctionCoverage* each : first_of(functions, top)) {
        table.add({to_string(each->totals.blocks.total), to_string(each->totals.bytes.total),
                   label_of(coverage.code, each->start, each->code->text)});
    }
    return text_section("Functions never reached, by size", table.text(), functions.size(), top);
}

std::string inputs_section(const CorpusCoverage& corpus, std::size_t top) {
    std::vector<const InputCoverage*> inputs;
    inputs.reserve(corpus.inputs.size());
    for (const InputCoverage& input : corpus.inputs) inputs.push_back(&input);
    std::ranges::stable_sort(inputs, std::greater(), [](const InputCoverage* each) {
        return std::pair(each->unique_edges, each->edges);
    });
    TextTable table({"unique", "edges", "bytes", "ms", "outcome", "input"});
    for (const InputCoverage* each : first_of(inputs, top)) {
        const std::chrono::duration<double, std::milli> time =
            each->outcome ? each->outcome->real_time() : Duration();
        const std::string twin =
            each->duplicate_of
                ? " (the same as " + corpus.inputs[*each->duplicate_of].file.path.native() + ')'
                : "";
        table.add({to_string(each->unique_edges), to_string(each->edges),
                   to_string(each->file.size), fmt::format("{:.1f}", time.count()),
                   outcome_of(*each), each->file.path.native() + twin});
    }
    return text_section("Inputs, by the edges that no other has", table.text(), inputs.size(), top);
}

}  // namespace

std::string text_report(const CoverageReport& report, std::size_t top) {
    const ProgramCoverage& coverage = report.coverage;
    return fmt::format(
        "Coverage of {}. Totals are an estimate, recovered from the machine code.\n{}\n{}{}{}{}{}",
        counted(coverage.corpus.inputs.size(), "input"), modules_table(coverage),
        outcomes_table(coverage.corpus), blockers_sections(report, top),
        reached_section(coverage, top), unreached_section(coverage, top),
        inputs_section(coverage.corpus, top));
}

std::string text_report(const Surplus& surplus, std::string_view name, std::size_t top) {
    const ProgramCoverage& coverage = *surplus.coverage;
    const auto path_of = [&](std::uint32_t input) {
        return coverage.corpus.inputs[input].file.path.native();
    };
    TextTable functions({"blocks", "edges", "the other", "function"});
    for (const Surplus::Function& each : first_of(surplus.functions, top)) {
        functions.add({to_string(each.blocks), to_string(each.edges),
                       each.is_new ? "never enters" : "enters",
                       label_of(coverage.code, each.start) +
                           (each.input ? "  by " + path_of(*each.input) : "")});
    }
    TextTable edges({"count", "edge"});
    for (const EdgeCoverage* each : first_of(surplus.edges, top)) {
        edges.add(
            {to_string(each->count),
             fmt::format("{} {}  by {}", coverage.code.describe(each->edge.from),
                         coverage.code.describe(each->edge.to), path_of(each->smallest_input))});
    }
    return fmt::format("Only in {}: {} of its {}, {} and {}.\n{}{}", printable(name),
                       surplus.edges.size(), counted(coverage.totals.edges, "edge"),
                       counted(surplus.blocks, "block"), counted(surplus.new_functions, "function"),
                       text_section("Its functions with such code", functions.text(),
                                    surplus.functions.size(), top),
                       text_section("Its edges, each with the smallest input", edges.text(),
                                    surplus.edges.size(), top));
}

}  // namespace branchfuzz
