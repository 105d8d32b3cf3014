#include "engine/coverage/formats/change_reports.h"

#include "engine/coverage/formats/json_document.h"
#include "engine/coverage/formats/text_section.h"
#include "engine/coverage/threshold.h"
#include "engine/store/json_text.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text_table.h"

namespace branchfuzz {
namespace {

/// In the order of ModuleChange::Comparison.
constexpr std::array kComparisonNames{"blocks", "functions", "names", "only-in-baseline",
                                      "only-now"};

const std::string& name_of_pair(const ModuleChange& module) {
    return (module.now != nullptr ? module.now : module.before)->name;
}

std::string comparison_text(const ModuleChange& module) {
    using enum ModuleChange::Comparison;
    switch (module.comparison) {
        case blocks: return "the same build, compared block by block";
        case functions:
            return "the same build; the baseline lists no blocks, so only functions are compared";
        case names:
            return fmt::format(
                "another build{}, so functions are compared by name, and blocks are not",
                module.before->name == module.now->name ? "" : " of " + module.before->name);
        case only_in_baseline:
            return fmt::format("ran only in the baseline, so all of it is lost{}",
                               module.before->blocks ? "" : "; the baseline lists no blocks");
        case only_now: break;
    }
    return "did not run in the baseline, so all of it is gained";
}

std::string module_change_text(const ModuleChange& module) {
    std::string text =
        "  " + printable(name_of_pair(module) + ": " + comparison_text(module)) + '\n';
    if (module.unmatched_before + module.unmatched_now == 0) return text;
    return text + fmt::format(
                      "    not compared, for want of {}: {} that the baseline reached, and {} "
                      "that the inputs reach\n",
                      module.comparison == ModuleChange::Comparison::names ? "a name" : "a match",
                      counted(module.unmatched_before, "function"), module.unmatched_now);
}

std::string blocks_cell(const std::optional<Share>& blocks) {
    return blocks ? fmt::format("{}/{}", blocks->covered, blocks->total) : "-";
}

std::string change_list(std::string_view title, const std::vector<FunctionChange>& functions,
                        std::size_t top) {
    TextTable table({"blocks before", "now", "function"});
    for (std::size_t row = 0; row < std::min(top, functions.size()); ++row) {
        const FunctionChange& each = functions[row];
        table.add({blocks_cell(each.before), blocks_cell(each.now),
                   each.location + (each.name.empty() ? "" : "  " + each.name)});
    }
    return text_section(title, table.text(), functions.size(), top);
}

std::string change_list(std::string_view title, const std::vector<BlockChange>& blocks,
                        std::size_t top) {
    std::string body;
    for (std::size_t row = 0; row < std::min(top, blocks.size()); ++row)
        body += fmt::format("  {} in {}\n", blocks[row].location, printable(blocks[row].function));
    return text_section(title, body, blocks.size(), top);
}

std::string change_totals_table(const CoverageChange& change) {
    TextTable table({"functions", "blocks", "reached"});
    const auto cell = [](const Share& share) {
        return fmt::format("{} {:>6}", blocks_cell(share), percent_text(share));
    };
    table.add({cell(change.before.functions), cell(change.before.blocks), "in the baseline"});
    table.add({cell(change.now.functions), cell(change.now.blocks), "now"});
    return table.text();
}

std::string one_sided_text(const OneSidedCode& code, bool has_blocks) {
    return counted(code.functions.size(), "function") +
           (has_blocks ? " and " + counted(code.blocks.size(), "block") : "");
}

JsonDocument::Json side_json(const std::optional<Share>& share) {
    return share ? share_json(*share) : JsonDocument::Json();
}

JsonDocument::Json function_change_json(const FunctionChange& function) {
    return {{"location", function.location},
            {"name", function.name.empty() ? JsonDocument::Json() : text_json(function.name)},
            {"blocks_before", side_json(function.before)},
            {"blocks", side_json(function.now)}};
}

JsonDocument::Json one_sided_json(const OneSidedCode& code) {
    JsonDocument::Json json{{"functions", JsonDocument::Json::array()},
                            {"blocks", JsonDocument::Json::array()}};
    for (const FunctionChange& each : code.functions)
        json["functions"].push_back(function_change_json(each));
    for (const BlockChange& each : code.blocks)
        json["blocks"].push_back(
            {{"location", each.location}, {"function", text_json(each.function)}});
    return json;
}

JsonDocument::Json reached_totals_json(const ReachedCode& code) {
    return {{"functions", side_json(code.functions)}, {"blocks", side_json(code.blocks)}};
}

}  // namespace

std::string text_report(const CoverageChange& change, std::string_view baseline, std::size_t top) {
    const bool has_blocks = !change.lost.blocks.empty() || !change.gained.blocks.empty() ||
                            std::ranges::count(change.modules, ModuleChange::Comparison::blocks,
                                               &ModuleChange::comparison) != 0;
    std::string text =
        fmt::format("Since {}: lost {}; gained {}.\n{}\nModules\n", printable(baseline),
                    one_sided_text(change.lost, has_blocks),
                    one_sided_text(change.gained, has_blocks), change_totals_table(change));
    for (const ModuleChange& module : change.modules) text += module_change_text(module);
    return text + change_list("Functions lost", change.lost.functions, top) +
           change_list("Functions gained", change.gained.functions, top) +
           change_list("Functions with fewer or more blocks", change.changed, top) +
           change_list("Functions that this build no longer has", change.removed, top) +
           change_list("Blocks lost", change.lost.blocks, top) +
           change_list("Blocks gained", change.gained.blocks, top);
}

std::string json_report(const CoverageChange& change, std::string_view baseline) {
    JsonDocument document;
    document.add("baseline", text_json(baseline));
    document.add("totals_before", reached_totals_json(change.before));
    document.add("totals", reached_totals_json(change.now));
    document.add_rows("modules", change.modules, [](const ModuleChange& module) {
        return JsonDocument::Json{
            {"name", text_json(name_of_pair(module))},
            {"comparison", kComparisonNames.at(static_cast<std::size_t>(module.comparison))},
            {"not_compared_before", module.unmatched_before},
            {"not_compared", module.unmatched_now}};
    });
    document.add("lost", one_sided_json(change.lost));
    document.add("gained", one_sided_json(change.gained));
    document.add_rows("changed", change.changed, function_change_json);
    document.add_rows("removed", change.removed, function_change_json);
    return document.finish();
}

}  // namespace branchfuzz
