#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "engine/replay/labels.h"
#include "engine/replay/triage.h"
#include "engine/store/json_text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;
using Group = Triage::Group;

std::string dump(const Json& json) {
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

Location location_of(const Group& group) {
    return group.record.places.empty() ? Location{} : group.record.places.front();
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

Json place_json(CodeGuide& guide, Location place) {
    Json json{{"location", guide.modules().describe(place)}};
    const PlaceName name = guide.name_of(place);
    if (!name.function.empty()) json["function"] = name.function;
    if (!name.file.empty()) json.update({{"file", name.file}, {"line", name.line}});
    return json;
}

Json stack_json(CodeGuide& guide, const Ending& ending) {
    Json frames = Json::array();
    for (const StackFrame& frame : ending.stack) {
        if (!frame.site.is_outside()) frames.push_back(place_json(guide, frame.site));
    }
    return frames;
}

Json memory_error_json(const CrashRecord& record, CodeGuide& guide) {
    const MemoryError& error = record.outcome.crash.memory;
    Json json{{"access", record.verdict.access},
              {"size", error.size},
              {"callee", error.callee},
              {"checked", {{"errors", record.checked.crashes}, {"runs", record.checked.runs}}},
              {"stack", stack_json(guide, record.ending)}};
    if (error.block == 0) return json;
    json.update({{"block_size", error.block_size},
                 {"offset", static_cast<std::int64_t>(error.address - error.block_start)},
                 {"allocated", stack_json(guide, record.allocation)},
                 {"freed", stack_json(guide, record.release)}});
    return json;
}

Json group_json(const Group& group, CodeGuide& guide) {
    const CrashRecord& record = group.record;
    Json json{{"key", group.group.key(guide.modules())},
              {"signal", signal_name(record.outcome.crash.signal)},
              {"verdict", record.verdict.title},
              {"detail", record.verdict.detail}};
    if (const std::uint32_t code = record.outcome.crash.exception; code != 0)
        json["exception"] = fmt::format("{:#010x}", code);
    json.update(place_json(guide, location_of(group)));
    json["places"] = Json::array();
    for (const Location place : record.places) json["places"].push_back(place_json(guide, place));
    json["count"] = group.inputs.size();
    json["smallest"] = {{"path", text_json(group.smallest.path.native())},
                        {"size", group.smallest.size}};
    json["reproduced"] = {{"crashes", record.reproduced.crashes}, {"runs", record.reproduced.runs}};
    if (record.schedule != kUsualSchedule) json["schedule"] = record.schedule;
    if (record.outcome.is_memory_error()) json["memory_error"] = memory_error_json(record, guide);
    if (const std::string entry = entry_text(record); !entry.empty()) json["entry"] = entry;
    json["inputs"] = Json::array();
    for (const fs::path& input : group.inputs) json["inputs"].push_back(text_json(input.native()));
    return json;
}

std::string uri_of(const fs::path& path) {
    std::string uri = path.is_absolute() ? "file://" : "";
    for (const unsigned char letter : path.native()) {
        const bool plain =
            std::isalnum(letter) != 0 ||
            std::string_view("/-._~").find(static_cast<char>(letter)) != std::string_view::npos;
        uri += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
    }
    return uri;
}

/// In SARIF's messages, braces and square brackets have meanings.
Json sarif_message(std::string_view text) {
    std::string escaped;
    for (const char letter : text) {
        if (letter == '{' || letter == '}') escaped += letter;
        if (letter == '[' || letter == ']' || letter == '\\') escaped += '\\';
        escaped += letter;
    }
    return {{"text", escaped}};
}

/// The source line if that is known, and otherwise the module.
Json sarif_location(CodeGuide& guide, Location place) {
    const Module& module = guide.modules().at(place.module);
    const PlaceName name = guide.name_of(place);
    const bool has_line = !name.file.empty() && name.line != 0;
    Json physical;
    physical["artifactLocation"]["uri"] = uri_of(has_line ? name.file : module.name);
    if (has_line) physical["region"]["startLine"] = name.line;
    physical["address"] = {{"relativeAddress", place.offset},
                           {"fullyQualifiedName", guide.modules().describe(place)}};
    return {{"physicalLocation", physical}, {"message", sarif_message(place_text(guide, place))}};
}

std::string rule_id(const Verdict& verdict) {
    std::string id = verdict.title;
    std::ranges::replace(id, ' ', '-');
    return id;
}

/// Control of the pc, or of a write, is worst; what only ends the program is least.
Json sarif_rule(const CrashRecord& record) {
    const std::string& title = record.verdict.title;
    const bool is_memory_error = record.outcome.is_memory_error();
    const bool is_grave = is_memory_error && record.outcome.crash.memory.is_grave();
    const char* severity = title == "wild read" || is_grave ? "6.0" : "3.0";
    if (title == "wild write" || (is_grave && record.verdict.access != "read")) severity = "8.0";
    if (title == "wild jump" || title == "smashed return address") severity = "9.0";
    const char* const effect = is_memory_error ? "makes a memory error" : "crashes the program";
    return {{"id", rule_id(record.verdict)},
            {"name", title},
            {"shortDescription", sarif_message(title)},
            {"fullDescription", sarif_message(fmt::format("An input {}: {}.", effect, title))},
            {"properties", {{"security-severity", severity}}}};
}

/// `first` is the innermost place, and may be outside.
Json sarif_stack(CodeGuide& guide, Location first, const Ending& ending) {
    constexpr std::size_t kMostFrames = 32;
    std::vector<Location> sites{first};
    for (const StackFrame& frame : ending.stack) sites.push_back(frame.site);
    Json frames = Json::array();
    for (const Location site : sites) {
        if (!site.is_outside() && frames.size() < kMostFrames)
            frames.push_back({{"location", sarif_location(guide, site)}});
    }
    return {{"frames", frames}};
}

Json sarif_result(const Group& group, CodeGuide& guide) {
    const CrashRecord& record = group.record;
    const std::string entry = entry_text(record);
    Json result{{"ruleId", rule_id(record.verdict)},
                {"level", "error"},
                {"message", sarif_message(fmt::format(
                                "{}{}. Command: {}. Smallest input: {}",
                                verdict_line(guide, record), entry.empty() ? "" : "; " + entry,
                                printable(fmt::format("{}", fmt::join(record.target.command, " "))),
                                shown(group.smallest.path)))},
                {"locations", Json::array()},
                {"occurrenceCount", group.inputs.size()},
                {"partialFingerprints", {{"crashGroup/v1", group.group.key(guide.modules())}}},
                {"properties", group_json(group, guide)}};
    if (!location_of(group).is_outside())
        result["locations"].push_back(sarif_location(guide, location_of(group)));

    if (record.other_ending.empty())
        result["stacks"].push_back(
            sarif_stack(guide, record.outcome.crash.location, record.ending));
    for (const auto& [ending, event] :
         {std::pair(&record.release, "freed"), std::pair(&record.allocation, "allocated")}) {
        if (ending->stack.empty()) continue;
        result["stacks"].push_back(sarif_stack(guide, {}, *ending));
        result["stacks"].back()["message"] =
            sarif_message(fmt::format("The block was {} here.", event));
    }
    return result;
}

}  // namespace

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
    const bool are_all_crashes = std::ranges::none_of(
        triage.groups, [](const Group& group) { return group.record.outcome.has_exited(); });
    return fmt::format(
        "{} in {}\n{}",
        are_all_crashes ? count_of(crashes, "crash", "crashes") : counted(crashes, "finding"),
        count_of(triage.groups.size(), "group", "groups"), text);
}

std::string triage_json(const Triage& triage, CodeGuide& guide) {
    Json report{{"format", 1}, {"groups", Json::array()}, {"not_crashing", Json::array()}};
    for (const Group& group : triage.groups) report["groups"].push_back(group_json(group, guide));
    for (const Triage::Other& other : triage.others)
        report["not_crashing"].push_back(
            {{"input", text_json(other.input.native())}, {"outcome", describe(other.outcome)}});
    return dump(report);
}

std::string triage_sarif(const Triage& triage, CodeGuide& guide) {
    Json rules = Json::array();
    Json results = Json::array();
    std::set<std::string> titles;
    for (const Group& group : triage.groups) {
        if (titles.insert(group.record.verdict.title).second)
            rules.push_back(sarif_rule(group.record));
        results.push_back(sarif_result(group, guide));
    }
    Json run;
    run["tool"]["driver"] = {
        {"name", "branchfuzz"}, {"version", BRANCHFUZZ_VERSION}, {"rules", rules}};
    run["results"] = results;
    return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}});
}

}  // namespace branchfuzz
