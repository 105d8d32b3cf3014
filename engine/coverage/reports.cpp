#include "engine/coverage/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

/// Module ids depend on which worker came first, so they must not decide the order.
std::pair<std::string_view, std::uint32_t> sort_key(const ModuleSet& modules, Location location) {
    if (location.is_outside()) return {};
    return {modules.at(location.module).name, location.offset};
}

}  // namespace

std::string edges_report(const CorpusCoverage& coverage, const ModuleSet& modules) {
    using Key = decltype(sort_key(modules, {}));
    std::vector<std::tuple<Key, Key, std::string>> lines;
    lines.reserve(coverage.edges.size());
    for (const auto& [edge, count] : coverage.edges) {
        lines.emplace_back(sort_key(modules, edge.from), sort_key(modules, edge.to),
                           fmt::format("{} {} {}\n", modules.describe(edge.from),
                                       modules.describe(edge.to), count));
    }
    std::ranges::sort(lines);
    std::string report;
    for (const auto& line : lines) report += std::get<std::string>(line);
    return report;
}

std::string text_report(const CorpusCoverage& coverage, const ModuleSet& modules) {
    std::map<std::string, std::size_t> edges_by_module;
    for (const auto& [edge, count] : coverage.edges)
        ++edges_by_module[modules.at(edge.from.module).name];
    std::map<std::string, std::size_t> inputs_by_outcome;
    for (const CorpusCoverage::Input& input : coverage.inputs) {
        ++inputs_by_outcome[input.outcome ? describe(*input.outcome) : "skipped"];
    }

    std::string report;
    const auto add_table = [&](std::string_view counted, std::string_view heading,
                               const auto& rows) {
        report += fmt::format("{:>8}  {}\n", counted, heading);
        for (const auto& [name, count] : rows)
            report += fmt::format("{:>8}  {}\n", count, printable(name));
    };
    add_table("edges", "module", edges_by_module);
    report += '\n';
    add_table("inputs", "outcome", inputs_by_outcome);
    return report;
}

}  // namespace branchfuzz
