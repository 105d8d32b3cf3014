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

Rows crash_rows(const std::vector<SavedCrash>& crashes) {
    Rows rows{{"signal", "verdict", "place", "input"}};
    for (const SavedCrash& crash : crashes)
        rows.push_back({crash.signal, crash.verdict_and_state(), crash.named_place(), crash.path});
    return rows;
}

std::string findings_text(const CampaignStatus& status) {
    std::string text;
    if (const Rows rows = crash_rows(status.crash_groups()); rows.size() > 1)
        text += "\nCrash groups\n" + table_of(rows);
    if (Rows rows = crash_rows(status.memory_error_groups()); rows.size() > 1) {
        for (std::vector<std::string>& row : rows) row.erase(row.begin());
        text += "\nMemory errors that do not crash\n" + table_of(rows);
    }
    if (status.totals.hangs != 0) text += "\nHangs\n";
    for (const InstanceStatus& instance : status.instances) {
        for (const fs::path& hang : instance.hangs) text += "  " + shown(hang) + '\n';
    }
    return text;
}

}  // namespace

Rows total_rows(const CampaignStatus& status) {
    const CampaignStatus::Totals& totals = status.totals;
    Rows rows{{"running", fmt::format("{} of {}", totals.running, status.instances.size())},
              {"time", clock_time(static_cast<std::uint64_t>(std::min(totals.elapsed, 1e19)))}};
    if (status.instances.size() > 1) rows.push_back({"time in all", clock_time(totals.run_time)});
    rows.push_back({"runs", with_commas(totals.runs)});
    rows.push_back({"runs a second", rounded(totals.average_speed) + " on average"});
    if (totals.running != 0) rows.push_back({"speed now", rounded(totals.speed)});
    rows.insert(rows.end(), {{"corpus", with_commas(totals.corpus)},
                             {"most edges", with_commas(totals.edges)},
                             {"last find", time_since(totals.last_find, status.now)},
                             {"crashes saved", with_commas(totals.crashes)},
                             {"crash groups", with_commas(status.crash_groups().size())},
                             {"hangs", with_commas(totals.hangs)},
                             {"memory errors", with_commas(status.memory_error_groups().size())},
                             {"unconfirmed", with_commas(totals.unconfirmed)}});
    return rows;
}

Rows instance_rows(const CampaignStatus& status) {
    Rows rows{{"state", "time", "runs", "runs/s", "now", "corpus", "edges", "crashes", "stable",
               "instance"}};
    for (const InstanceStatus& instance : status.instances) {
        const Stats& stats = instance.stats;
        std::string name = instance.folder.filename();
        if (!stats.tracer.empty()) name += fmt::format(" ({} {})", stats.tracer, stats.mode);
        if (!instance.is_ours()) name += " (AFL++)";
        rows.push_back({std::string(instance.state()), clock_time(stats.totals.run_time),
                        with_commas(stats.totals.execs_done), rounded(instance.average_speed()),
                        instance.is_running ? rounded(instance.speed()) : "-",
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

std::vector<std::string> target_lines(const CampaignStatus& status) {
    std::vector<std::string> lines;
    for (const InstanceStatus& instance : status.instances) {
        std::string line = shell_words(instance.target);
        if (!line.empty() && std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
    }
    return lines;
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
    for (const std::string& line : target_lines(status))
        text += fmt::format("  {:<15}{}\n", "program", line);
    for (const std::vector<std::string>& row : total_rows(status))
        text += fmt::format("  {:<15}{}\n", row[0], row[1]);
    text += "\nInstances\n" + table_of(instance_rows(status));
    if (const Rows rows = mutator_rows(status); rows.size() > 1)
        text += "\nMutators\n" + table_of(rows);
    if (const Rows rows = focus_rows(status); rows.size() > 1) text += "\nFocus\n" + table_of(rows);
    text += findings_text(status);
    const std::vector<std::string> advice = advice_lines(status);
    if (!advice.empty()) text += "\nAdvice\n";
    for (const std::string& line : advice) text += "  " + printable(line) + '\n';
    return text;
}

}  // namespace branchfuzz
