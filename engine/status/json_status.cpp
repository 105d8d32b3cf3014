#include <nlohmann/json.hpp>

#include "engine/status/advice.h"
#include "engine/status/reports.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::ordered_json;

Json printable_list(const std::vector<std::string>& texts) {
    Json list = Json::array();
    for (const std::string& text : texts) list.push_back(printable(text));
    return list;
}

Json instance_json(const InstanceStatus& instance) {
    const Stats& stats = instance.stats;
    Json mutators = Json::array();
    for (const MutatorStats& each : stats.mutators)
        mutators.push_back({{"name", printable(each.name)},
                            {"runs", each.runs},
                            {"finds", each.finds},
                            {"share", each.share}});
    Json focus = Json::array();
    for (const FocusStats& each : stats.focus)
        focus.push_back({{"place", printable(each.place)},
                         {"distance", each.distance ? Json(*each.distance) : Json()}});
    return {{"name", printable(instance.folder.filename().native())},
            {"fuzzer", printable(stats.version)},
            {"program", shell_words(instance.target)},
            {"host", printable(stats.host)},
            {"state", instance.state()},
            {"tracer", printable(stats.tracer)},
            {"mode", printable(stats.mode)},
            {"mode_reason", printable(stats.mode_reason)},
            {"run_time", stats.totals.run_time},
            {"runs", stats.totals.execs_done},
            {"runs_per_second", instance.speed()},
            {"average_runs_per_second", instance.average_speed()},
            {"corpus", stats.corpus_count},
            {"imported", stats.corpus_imported},
            {"edges", stats.edges_found},
            {"crashes", stats.saved_crashes},
            {"hangs", stats.saved_hangs},
            {"memory_errors", stats.saved_memory_errors},
            {"unconfirmed", stats.saved_unconfirmed},
            {"lost_traces", stats.totals.lost_traces},
            {"stability", stats.stability()},
            {"last_find", stats.totals.last_find},
            {"last_update", stats.last_update},
            {"mutators", mutators},
            {"focus", focus},
            {"advice", advice_for(stats)}};
}

Json group_json(const SavedCrash& crash, const InstanceStatus& owner) {
    return {{"kind", crash.is_memory_error() ? "memory-error" : "crash"},
            {"key", printable(crash.keys.back())},
            {"signal", crash.signal},
            {"verdict", printable(crash.verdict)},
            {"detail", printable(crash.detail)},
            {"location", printable(crash.place)},
            {"places", printable_list(crash.places)},
            {"input", shown(crash.path)},
            {"replay", shell_words(owner.replay_command(crash.path))},
            {"state", name_of(crash.state)},
            {"fixed", crash.state == IndexedFinding::State::fixed}};
}

}  // namespace

std::string json_status(const CampaignStatus& status) {
    const CampaignStatus::Totals& totals = status.totals;
    Json json{{"format", kStatusFormat},
              {"totals",
               {{"instances", status.instances.size()},
                {"running", totals.running},
                {"run_time", totals.run_time},
                {"elapsed", totals.elapsed},
                {"runs", totals.runs},
                {"runs_per_second", totals.speed},
                {"average_runs_per_second", totals.average_speed},
                {"corpus", totals.corpus},
                {"edges", totals.edges},
                {"crashes", totals.crashes},
                {"crash_groups", status.groups.size()},
                {"hangs", totals.hangs},
                {"memory_errors", totals.memory_errors},
                {"unconfirmed", totals.unconfirmed},
                {"lost_traces", totals.lost_traces},
                {"last_find", totals.last_find}}},
              {"instances", Json::array()},
              {"crash_groups", Json::array()},
              {"hangs", Json::array()}};
    for (const InstanceStatus& instance : status.instances) {
        json["instances"].push_back(instance_json(instance));
        for (const fs::path& hang : instance.hangs) {
            json["hangs"].push_back(
                {{"input", shown(hang)}, {"replay", shell_words(instance.replay_command(hang))}});
        }
    }
    for (const SavedCrash& crash : status.groups)
        json["crash_groups"].push_back(group_json(crash, status.owner_of(crash)));
    return json.dump(2) + '\n';
}

}  // namespace branchfuzz
