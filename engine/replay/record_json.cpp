#include "engine/replay/record_json.h"

#include "engine/replay/conditions.h"
#include "engine/replay/labels.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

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

}  // namespace

std::string report_text(const Json& json) {
    return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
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

Json places_json(CodeGuide& guide, std::span<const Location> places) {
    Json list = Json::array();
    for (const Location place : places) list.push_back(place_json(guide, place));
    return list;
}

Json finding_json(CodeGuide& guide, const CrashRecord& record) {
    Json json{
        {"signal", record.crashed() ? Json(signal_name(record.outcome.crash.signal)) : Json()},
        {"verdict", record.verdict.title},
        {"detail", record.verdict.detail}};
    if (const std::uint32_t code = record.outcome.crash.exception; code != 0)
        json["exception"] = fmt::format("{:#010x}", code);
    json.update(place_json(guide, record.places.empty() ? Location{} : record.places.front()));
    json["places"] = places_json(guide, record.places);
    json["reproduced"] = {{"crashes", record.reproduced.crashes}, {"runs", record.reproduced.runs}};
    if (record.schedule != kUsualSchedule) json["schedule"] = record.schedule;
    if (record.outcome.is_memory_error()) json["memory_error"] = memory_error_json(record, guide);
    if (const std::string entry = entry_text(record); !entry.empty()) json["entry"] = entry;
    json["conditions"] = conditions_json(record.target);
    return json;
}

}  // namespace branchfuzz
