#include <fmt/format.h>

#include "engine/status/advice.h"
#include "engine/status/figures.h"
#include "engine/status/reports.h"
#include "tracer/base/numbers.h"
#include "tracer/base/text.h"
#include "tracer/base/text_table.h"

namespace branchfuzz {
namespace {

std::string table_of(const Rows& rows) {
    TextTable table(rows.front());
    for (std::vector<std::string> row : std::span(rows).subspan(1)) {
        for (std::string& cell : row) cell = printable(cell);
        table.add(std::move(row));
    }
    return table.text();
}

}  // namespace

Rows total_rows(const CampaignStatus& status) {
    const CampaignStatus::Totals& totals = status.totals;
    return {{"running", fmt::format("{} of {}", totals.running, status.instances.size())},
            {"time in all", clock_time(totals.run_time)},
            {"runs", with_commas(totals.runs)},
            {"runs a second", rounded(totals.speed)},
            {"corpus", with_commas(totals.corpus)},
            {"most edges", with_commas(totals.edges)},
            {"last find", time_since(totals.last_find, status.now)},
            {"crash groups", with_commas(status.groups.size())},
            {"hangs", with_commas(totals.hangs)},
            {"memory errors", with_commas(totals.memory_errors)},
            {"unconfirmed", with_commas(totals.unconfirmed)}};
}

Rows instance_rows(const CampaignStatus& status) {
    Rows rows{
        {"state", "time", "runs", "runs/s", "corpus", "edges", "crashes", "stable", "instance"}};
    for (const InstanceStatus& instance : status.instances) {
        const Stats& stats = instance.stats;
        std::string name = instance.folder.filename();
        if (!stats.tracer.empty()) name += fmt::format(" ({} {})", stats.tracer, stats.mode);
        if (stats.version.starts_with("++")) name += " (AFL++)";
        rows.push_back({std::string(instance.state()), clock_time(stats.totals.run_time),
                        with_commas(stats.totals.execs_done), rounded(instance.speed()),
                        with_commas(stats.corpus_count), with_commas(stats.edges_found),
                        with_commas(stats.saved_crashes), fmt::format("{:.1f}%", stats.stability()),
                        name});
    }
    return rows;
}

Rows mutator_rows(const CampaignStatus& status) {
    Rows rows{{"share", "runs", "finds", "mutator"}};
    for (const InstanceStatus& instance : status.instances) {
        const std::string owner =
            status.instances.size() > 1 ? " of " + instance.folder.filename().native() : "";
        for (const MutatorStats& each : instance.stats.mutators)
            rows.push_back({fmt::format("{}%", each.share), with_commas(each.runs),
                            with_commas(each.finds), each.name + owner});
    }
    return rows;
}

Rows focus_rows(const CampaignStatus& status) {
    std::map<std::string, FocusStats> nearest;
    for (const InstanceStatus& instance : status.instances) {
        for (const FocusStats& each : instance.stats.focus) {
            FocusStats& best = nearest[each.place];
            if (each.distance.value_or(UINT64_MAX) < best.distance.value_or(UINT64_MAX))
                best = each;
        }
    }
    Rows rows{{"nearest input", "place"}};
    for (const auto& [place, best] : nearest) rows.push_back({nearness(best), place});
    return rows;
}

Rows crash_rows(const CampaignStatus& status) {
    Rows rows{{"signal", "verdict", "place", "input"}};
    for (const SavedCrash& crash : status.groups) {
        const bool is_open = crash.state == IndexedFinding::State::open;
        rows.push_back(
            {crash.signal,
             is_open ? crash.verdict : fmt::format("{} ({})", crash.verdict, name_of(crash.state)),
             crash.place, crash.path});
    }
    return rows;
}

std::vector<std::string> advice_lines(const CampaignStatus& status) {
    std::map<std::string, std::vector<std::string>> names;
    for (const InstanceStatus& instance : status.instances) {
        std::vector<std::string> texts;
        for (const std::string_view text : advice_for(instance.stats)) texts.emplace_back(text);
        if (!instance.stats.mode_reason.empty())
            texts.push_back(fmt::format("The mode is {}, which is slow, because {}.",
                                        instance.stats.mode, instance.stats.mode_reason));
        for (const std::string& text : texts) names[text].push_back(instance.folder.filename());
    }
    std::vector<std::string> lines;
    lines.reserve(names.size() + 1);
    for (const auto& [text, instances] : names)
        lines.push_back(fmt::format("{}: {}", fmt::join(instances, ", "), text));
    if (status.ungrouped != 0) {
        lines.push_back(fmt::format("afl-fuzz has saved {}. `triage` sorts them into groups.",
                                    counted(status.ungrouped, "crashing input")));
    }
    return lines;
}

std::string text_status(const CampaignStatus& status) {
    std::string text = fmt::format("Campaign {}\n", shown(status.folder));
    for (const std::vector<std::string>& row : total_rows(status))
        text += fmt::format("  {:<15}{}\n", row[0], row[1]);
    text += "\nInstances\n" + table_of(instance_rows(status));
    if (const Rows rows = mutator_rows(status); rows.size() > 1)
        text += "\nMutators\n" + table_of(rows);
    if (const Rows rows = focus_rows(status); rows.size() > 1) text += "\nFocus\n" + table_of(rows);
    if (!status.groups.empty()) text += "\nCrash groups\n" + table_of(crash_rows(status));
    const std::vector<std::string> advice = advice_lines(status);
    if (!advice.empty()) text += "\nAdvice\n";
    for (const std::string& line : advice) text += "  " + printable(line) + '\n';
    return text;
}

}  // namespace branchfuzz
