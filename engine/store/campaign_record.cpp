#include "engine/store/campaign_record.h"

#include <nlohmann/json.hpp>

#include "engine/store/instances.h"
#include "tracer/base/error.h"
#include "tracer/base/hash.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kLargestRecord = 16 << 20;

using Strings = std::vector<std::string>;

// JSON holds only Unicode, and an argument can be any bytes.
Strings convert(Strings strings, std::string (*each)(std::string_view)) {
    for (std::string& text : strings) text = each(text);
    return strings;
}

/// These keys are left out while they are empty.
constexpr std::array<std::pair<const char*, Strings CampaignRecord::*>, 3> kOptionalLists{
    {{"grammars", &CampaignRecord::grammars},
     {"mutators", &CampaignRecord::mutators},
     {"focus", &CampaignRecord::focus}}};

bool has_record(const fs::path& folder) {
    std::error_code ignored;
    return fs::is_regular_file(folder / kCampaignRecordName, ignored);
}

}  // namespace

bool is_torn_campaign_record(const fs::path& instance) {
    return !nlohmann::json::accept(read_file(instance / kCampaignRecordName, kLargestRecord));
}

std::string TargetRecord::option(std::string_view name) const {
    for (const std::string& word : target_options) {
        if (word.starts_with(std::string(name) + '=')) return word.substr(name.size() + 1);
    }
    return {};
}

std::string build_of(const fs::path& program) {
    std::error_code ignored;
    if (!fs::is_regular_file(program, ignored) || access(program.c_str(), R_OK) != 0) return {};
    return fmt::format("{:016x}", hash_bytes(read_file(program)));
}

std::string format_campaign_record(const CampaignRecord& record) {
    const TargetRecord& target = record.target;
    nlohmann::ordered_json json{{"format", kCampaignFormat},
                                {"folder", as_field(target.folder.native())},
                                {"target_options", convert(target.target_options, as_field)},
                                {"command", convert(target.command, as_field)},
                                {"environment", convert(target.environment, as_field)},
                                {"inherited_names", convert(target.inherited_names, as_field)},
                                {"date", target.date},
                                {"instance", as_field(target.instance.native())},
                                {"dictionaries", convert(record.dictionaries, as_field)},
                                {"foreign_folders", convert(record.foreign_folders, as_field)},
                                {"tracer", as_field(record.tracer)},
                                {"tracer_reason", as_field(record.tracer_reason)},
                                {"builds", nlohmann::ordered_json::object()}};
    for (const auto& [name, build] : record.builds)
        json["builds"][as_field(name)] = as_field(build);
    for (const auto& [key, list] : kOptionalLists) {
        if (!(record.*list).empty()) json[key] = convert(record.*list, as_field);
    }
    if (!target.lead_in.empty()) json["lead_in"] = as_field(as_text(target.lead_in));
    return json.dump(2) + '\n';
}

CampaignRecord parse_campaign_record(std::string_view text) {
    try {
        const nlohmann::json json = nlohmann::json::parse(text);
        const int format = json.at("format").get<int>();
        if (format > kCampaignFormat) {
            throw Error(
                "is in format {}, and this branchfuzz reads up to {}.\nUse a later branchfuzz",
                format, kCampaignFormat);
        }
        const auto word = [&](const char* key) {
            return from_field(json.at(key).get<std::string>());
        };
        const auto words = [&](const char* key) {
            return convert(json.at(key).get<Strings>(), from_field);
        };
        CampaignRecord record{{word("folder"), words("target_options"), words("command")}};
        if (format == 1) return record;
        record.target.environment = words("environment");
        record.target.inherited_names = words("inherited_names");
        record.target.date = json.at("date").get<std::int64_t>();
        record.target.instance = word("instance");
        record.dictionaries = words("dictionaries");
        record.foreign_folders = words("foreign_folders");
        for (const auto& [key, list] : kOptionalLists) {
            if (json.contains(key)) record.*list = words(key);
        }
        const std::string lead_in = json.contains("lead_in") ? word("lead_in") : "";
        record.target.lead_in.assign(lead_in.begin(), lead_in.end());
        record.tracer = word("tracer");
        record.tracer_reason = word("tracer_reason");
        for (const auto& [name, build] : json.at("builds").get<Builds>())
            record.builds[from_field(name)] = from_field(build);
        return record;
    } catch (const nlohmann::json::exception& error) {
        throw Error(
            "is broken: {}.\nRemove it and give the target again; no input or finding is in it",
            printable(error.what()));
    }
}

CampaignRecord read_campaign_record(const fs::path& instance) {
    const fs::path path = instance / kCampaignRecordName;
    const Bytes text = read_file(path, kLargestRecord);
    try {
        return parse_campaign_record(as_text(text));
    } catch (const Error& error) {
        throw Error("{} {}.", shown(path), error.what());
    }
}

std::optional<fs::path> find_instance(const fs::path& path) {
    std::error_code error;
    fs::path folder = fs::canonical(path, error);
    if (error) return std::nullopt;
    if (has_record(folder / kDefaultInstance)) return folder / kDefaultInstance;
    for (const fs::path& instance : list_instances(folder)) {
        if (has_record(instance)) return instance;
    }
    for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
        if (has_record(above) && (above == folder || is_part_of_instance(folder, above) ||
                                  is_users_own(above / kCampaignRecordName)))
            return above;
    }
    return std::nullopt;
}

}  // namespace branchfuzz
