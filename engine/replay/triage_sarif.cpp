#include <fmt/ranges.h>

#include <set>

#include "engine/replay/cause_view.h"
#include "engine/replay/labels.h"
#include "engine/replay/record_json.h"
#include "engine/replay/triage_reports.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;
using Group = Triage::Group;

constexpr const char* kLeftoverRule = "not-fixed";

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
const char* severity_of(const CrashRecord& record) {
    const std::string& title = record.verdict.title;
    const bool is_memory_error = record.outcome.is_memory_error();
    const bool is_grave = is_memory_error && record.outcome.crash.memory.is_grave();
    const char* severity = title == "wild read" || is_grave ? "6.0" : "3.0";
    if (title == "wild write" || (is_grave && record.verdict.access != "read")) severity = "8.0";
    if (title == "wild jump" || title == "smashed return address") severity = "9.0";
    return severity;
}

Json sarif_rule(const CrashRecord& record) {
    const std::string& title = record.verdict.title;
    const char* const effect =
        record.outcome.is_memory_error() ? "makes a memory error" : "crashes the program";
    return {{"id", rule_id(record.verdict)},
            {"name", title},
            {"shortDescription", sarif_message(title)},
            {"fullDescription", sarif_message(fmt::format("An input {}: {}.", effect, title))},
            {"properties", {{"security-severity", severity_of(record)}}}};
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

/// A finding whose cause could not be followed is as bad as its verdict allows.
const char* sarif_level(const Group& group) {
    if (group.rank() > static_cast<int>(Cause::Control::written_value)) return "error";
    const bool is_unsafe = severity_of(group.record) > std::string_view("3.0");
    if (is_unsafe && !group.cause.cause) return "error";
    return is_unsafe || group.rank() > 0 ? "warning" : "note";
}

Json sarif_result(const Group& group, CodeGuide& guide) {
    const CrashRecord& record = group.record;
    const Location place = record.places.empty() ? Location{} : record.places.front();
    const std::string entry = entry_text(record);
    Json result{{"ruleId", rule_id(record.verdict)},
                {"level", sarif_level(group)},
                {"message", sarif_message(fmt::format(
                                "{}{}. Cause: {}. Command: {}. Smallest input: {}",
                                verdict_line(guide, record), entry.empty() ? "" : "; " + entry,
                                cause_line(group.cause),
                                printable(fmt::format("{}", fmt::join(record.target.command, " "))),
                                shown(group.smallest.path)))},
                {"locations", Json::array()},
                {"occurrenceCount", group.inputs.size()},
                {"partialFingerprints", {{"crashGroup/v1", group.group.key(guide.modules())}}},
                {"properties", group_json(group, guide)}};
    if (!place.is_outside()) result["locations"].push_back(sarif_location(guide, place));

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

/// For what has become a hang, or could not be checked. Without a result, it would pass for fixed.
Json sarif_leftover(const Triage::Change& change) {
    Json result{{"ruleId", kLeftoverRule},
                {"level", "warning"},
                {"message", sarif_message(fmt::format("{}: now {}. Input: {}", change.finding,
                                                      change.outcome, shown(change.input)))},
                {"baselineState", change.fate == Fate::is_new ? "new" : "updated"}};
    result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] = uri_of(change.input);
    if (!change.old_key.empty()) result["partialFingerprints"]["crashGroup/v1"] = change.old_key;
    return result;
}

const char* baseline_state(const Triage& triage, const Group& group) {
    const Fate fate = triage.fate_of(group);
    if (fate == Fate::still_there) return "unchanged";
    return fate == Fate::changed ? "updated" : "new";
}

}  // namespace

std::string triage_sarif(const Triage& triage, CodeGuide& guide) {
    Json rules = Json::array();
    Json results = Json::array();
    std::set<std::string> titles;
    for (const Group& group : triage.groups) {
        if (titles.insert(group.record.verdict.title).second)
            rules.push_back(sarif_rule(group.record));
        results.push_back(sarif_result(group, guide));
        if (triage.has_baseline) results.back()["baselineState"] = baseline_state(triage, group);
    }
    for (const Triage::Change& change : triage.changes) {
        if (change.group || change.fate == Fate::fixed) continue;
        if (titles.insert(kLeftoverRule).second)
            rules.push_back(
                {{"id", kLeftoverRule},
                 {"shortDescription", sarif_message("An input hangs, or could not be checked.")}});
        results.push_back(sarif_leftover(change));
    }
    Json run;
    run["tool"]["driver"] = {
        {"name", "branchfuzz"}, {"version", BRANCHFUZZ_VERSION}, {"rules", rules}};
    run["results"] = results;
    return report_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                        {"version", "2.1.0"},
                        {"runs", Json::array({run})}});
}

}  // namespace branchfuzz
