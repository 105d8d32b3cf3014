#include "engine/replay/baseline.h"
#include "engine/status/campaign_status.h"
#include "engine/store/campaign_folder.h"
#include "engine/store/report_files.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

std::string finding_text(const std::string& verdict, const std::string& place) {
    return printable((verdict.empty() ? "crash" : verdict) + (place.empty() ? "" : " at " + place));
}

Baseline read_campaign(const fs::path& folder) {
    const CampaignStatus status = read_campaign_status(folder);
    Baseline baseline;
    std::map<std::string, std::size_t> positions;
    const auto add = [&](const SavedCrash& crash) {
        std::size_t position = baseline.groups.size();
        for (const std::string& key : crash.keys)
            position = positions.try_emplace(key, position).first->second;
        const std::optional<Likeness> likeness = recorded_likeness(record_path_of(crash.path));
        const bool has_name =
            likeness && !likeness->sites.empty() && !likeness->sites[0].function.empty();
        if (position == baseline.groups.size()) {
            baseline.groups.push_back(
                {crash.keys.empty() ? "" : crash.keys.back(),
                 finding_text(crash.verdict,
                              crash.place + (has_name ? " " + likeness->sites[0].function : ""))});
        }
        baseline.groups[position].inputs.push_back({crash.path, likeness});
    };
    for (const InstanceStatus& instance : status.instances)
        std::ranges::for_each(instance.crashes, add);
    for (const InstanceStatus& instance : status.instances) {
        for (const fs::path& path : shelved_in(instance.folder / kVariantsFolder))
            add(SavedCrash::at(path, ""));
        for (const fs::path& path : shelved_in(instance.folder / "hangs"))
            baseline.groups.push_back({"", "hang", {{path}}, true});
    }
    return baseline;
}

/// What a report that has no `likeness` tells of a group.
Likeness likeness_by_names(const nlohmann::json& group) {
    Likeness likeness{group.at("verdict"), group.at("detail")};
    for (const nlohmann::json& place : group.at("places")) {
        const std::string name = place.value("function", "");
        likeness.sites.push_back({function_in(name)});
    }
    return likeness;
}

}  // namespace

Baseline parse_baseline(std::string_view report, const fs::path& folder) try {
    const nlohmann::json json = nlohmann::json::parse(report);
    if (const int format = json.at("format"); format > kTriageFormat) {
        throw Error("is in format {}, and this branchfuzz reads up to {}.\nUse a later branchfuzz",
                    format, kTriageFormat);
    }
    // The report may have been moved together with its inputs.
    const std::array<fs::path, 3> folders{json.value("folder", ""), "", folder};
    const auto path_of = [&](const nlohmann::json& text) {
        const fs::path path = text.get<std::string>();
        std::error_code ignored;
        const auto* const found = std::ranges::find_if(folders, [&](const fs::path& each) {
            return fs::is_regular_file(each / path, ignored);
        });
        return found == folders.end() || fs::equivalent(*found / path, path, ignored)
                   ? path
                   : *found / path;
    };
    Baseline baseline;
    for (const nlohmann::json& each : json.at("groups")) {
        const std::string name = each.value("function", "");
        const nlohmann::json& smallest = each.at("smallest").at("path");
        Baseline::Group& group = baseline.groups.emplace_back(
            printable(each.at("key").get<std::string>()),
            finding_text(each.at("verdict"),
                         each.value("location", "") + (name.empty() ? "" : " " + name)));
        group.inputs.push_back({path_of(smallest), each.contains("likeness")
                                                       ? likeness_from(each["likeness"])
                                                       : likeness_by_names(each)});
        for (const nlohmann::json& input : each.at("inputs")) {
            if (input != smallest) group.inputs.push_back({path_of(input)});
        }
    }
    for (const nlohmann::json& each : json.at("not_crashing")) {
        if (each.value("hangs", false))
            baseline.groups.push_back({"", "hang", {{path_of(each.at("input"))}}, true});
    }
    return baseline;
} catch (const nlohmann::json::exception& error) {
    throw Error(
        "is no report of triage: {}.\nGive --baseline a campaign, or what `triage --format json` "
        "has written",
        printable(std::string_view(error.what()).substr(0, 200)));
}

Baseline read_baseline(const fs::path& path) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) return read_campaign(path);
    const std::string text = read_report(path);
    try {
        return parse_baseline(text, path.parent_path());
    } catch (const Error& error) {
        throw Error("{} {}.", shown(path), error.what());
    }
}

}  // namespace branchfuzz
