#include "engine/replay/triage_reports.h"

#include <fmt/ranges.h>

#include "engine/replay/cause_view.h"
#include "engine/replay/labels.h"
#include "engine/replay/record_json.h"
#include "engine/store/json_text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;
using Group = Triage::Group;

/// In the order of their enumeration.
constexpr std::array kFateNames{"fixed", "still there", "changed", "new", "not checked"};

const char* fate_name(Fate fate) {
    return kFateNames[static_cast<int>(fate)];
}

std::string group_text(const Group& group, CodeGuide& guide) {
    const CrashRecord& record = group.record;
    std::string text = verdict_line(guide, record) + '\n';
    const char* const relation = record.outcome.crash.stack_overflow ? "with" : "called at";
    for (std::size_t i = 1; i < record.places.size(); ++i)
        text += fmt::format(
            "   {:<12}{}\n",
            record.places[i] == record.outcome.crash.memory.later_crash ? "crashes at" : relation,
            place_text(guide, record.places[i]));
    if (group.cause.cause) text += fmt::format("   {:<12}{}\n", "cause", cause_line(group.cause));
    if (group.rank() != 0)
        text += fmt::format("   {:<12}{}\n", "controls", controls_text(group.cause));
    text += fmt::format("   {:<12}{}\n", "inputs", with_commas(group.inputs.size()));
    text += fmt::format("   {:<12}{} ({})\n", "smallest", shown(group.smallest.path),
                        count_of(group.smallest.size, "byte", "bytes"));
    if (record.schedule != kUsualSchedule)
        text += fmt::format("   {:<12}{}\n", "schedule", schedule_text(record));
    if (const std::string entry = entry_text(record); !entry.empty())
        text += fmt::format("   {:<12}{}\n", "entry", entry);
    if (record.outcome.is_memory_error())
        return text + fmt::format("   {:<12}{}\n", "confirmed", confirmation_text(record));
    return text + fmt::format("   {:<12}{} of {}\n", "reproduced", record.reproduced.crashes,
                              count_of(record.reproduced.runs, "run", "runs"));
}

/// Once for the groups that share them.
std::string conditions_text(const Triage& triage) {
    std::vector<std::pair<std::string, std::vector<std::size_t>>> sets;
    for (std::size_t i = 0; i < triage.groups.size(); ++i) {
        std::string text;
        for (const Row& row : condition_rows(triage.groups[i].record.target)) {
            if (!row.text.empty()) text += fmt::format("   {:<12}{}\n", row.label, row.text);
        }
        auto set = std::ranges::find(sets, text, &decltype(sets)::value_type::first);
        if (set == sets.end()) set = sets.insert(set, {text, {}});
        set->second.push_back(i + 1);
    }
    std::string all;
    for (const auto& [text, numbers] : sets) {
        all += sets.size() == 1 ? "\nConditions:\n"
                                : fmt::format("\nConditions of {}:\n", fmt::join(numbers, ", "));
        all += text;
    }
    return all;
}

std::string baseline_text(const Triage& triage) {
    if (!triage.has_baseline) return {};
    std::string text;
    std::map<Fate, std::size_t> counts;
    for (const Triage::Change& change : triage.changes) {
        ++counts[change.fate];
        text += fmt::format("   {:<13}{}\n", fate_name(change.fate), change.finding);
        const std::string now =
            change.group ? fmt::format("group {}", *change.group + 1) : change.outcome;
        text += fmt::format("   {:<13}{}{}{}\n", "", shown(change.input),
                            now.empty() ? "" : ": now ", now);
    }
    std::vector<std::string> totals;
    totals.reserve(counts.size());
    for (const auto& [fate, count] : counts)
        totals.push_back(fmt::format("{} {}", count, fate_name(fate)));
    if (totals.empty()) totals.emplace_back("no findings");
    return fmt::format("\nAgainst the baseline: {}\n{}", fmt::join(totals, ", "), text);
}

Json change_json(const Triage& triage, const Triage::Change& change, CodeGuide& guide) {
    Json json{{"status", fate_name(change.fate)},
              {"finding", change.finding},
              {"input", text_json(change.input.native())}};
    if (!change.old_key.empty()) json["old_key"] = change.old_key;
    if (change.group) json["key"] = triage.groups[*change.group].group.key(guide.modules());
    if (!change.outcome.empty()) json["outcome"] = change.outcome;
    return json;
}

}  // namespace

Json group_json(const Group& group, CodeGuide& guide) {
    Json json{{"key", group.group.key(guide.modules())}};
    json.update(finding_json(guide, group.record));
    json["cause"] = cause_json(group.cause, guide);
    json["count"] = group.inputs.size();
    json["smallest"] = {{"path", text_json(group.smallest.path.native())},
                        {"size", group.smallest.size}};
    json["inputs"] = Json::array();
    for (const fs::path& input : group.inputs) json["inputs"].push_back(text_json(input.native()));
    return json;
}

std::string triage_text(const Triage& triage, CodeGuide& guide) {
    constexpr std::size_t kMostOthers = 10;
    std::size_t crashes = 0;
    std::string text;
    for (std::size_t i = 0; i < triage.groups.size(); ++i) {
        crashes += triage.groups[i].inputs.size();
        text += fmt::format("\n{}. {}", i + 1, group_text(triage.groups[i], guide));
    }
    if (!triage.others.empty())
        text +=
            fmt::format("\n{} did not crash:\n", count_of(triage.others.size(), "input", "inputs"));
    for (std::size_t i = 0; i < std::min(triage.others.size(), kMostOthers); ++i) {
        text += fmt::format("   {}: the program {}\n", shown(triage.others[i].input),
                            printable(describe(triage.others[i].outcome)));
    }
    if (triage.others.size() > kMostOthers) text += "   ... --format json lists them all\n";
    text += conditions_text(triage) + baseline_text(triage);
    const bool are_all_crashes = std::ranges::none_of(
        triage.groups, [](const Group& group) { return group.record.outcome.has_exited(); });
    return fmt::format(
        "{} in {}\n{}",
        are_all_crashes ? count_of(crashes, "crash", "crashes") : counted(crashes, "finding"),
        count_of(triage.groups.size(), "group", "groups"), text);
}

std::string triage_json(const Triage& triage, CodeGuide& guide) {
    Json report{{"format", kTriageFormat},
                {"folder", text_json(fs::current_path().native())},
                {"groups", Json::array()},
                {"not_crashing", Json::array()}};
    for (const Group& group : triage.groups) {
        Json& json = report["groups"].emplace_back(group_json(group, guide));
        json["likeness"] = likeness_json(triage.likenesses.at(group.smallest.path));
        if (triage.has_baseline) json["status"] = fate_name(triage.fate_of(group));
    }
    for (const Triage::Other& other : triage.others) {
        report["not_crashing"].push_back(
            {{"input", text_json(other.input.native())},
             {"outcome", describe(other.outcome)},
             {"hangs", other.outcome.kind == Outcome::Kind::timed_out}});
    }
    if (triage.has_baseline) report["baseline"] = Json::array();
    for (const Triage::Change& change : triage.changes)
        report["baseline"].push_back(change_json(triage, change, guide));
    return report_text(report);
}

}  // namespace branchfuzz
