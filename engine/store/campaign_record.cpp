#include "engine/store/campaign_record.h"

#include <nlohmann/json.hpp>

#include "engine/store/instances.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kLargestRecord = 4 << 20;

using Strings = std::vector<std::string>;

// JSON holds only Unicode, and an argument can be any bytes.
Strings convert(Strings strings, std::string (*each)(std::string_view)) {
    for (std::string& text : strings) text = each(text);
    return strings;
}

bool has_record(const fs::path& folder) {
    std::error_code ignored;
    return fs::is_regular_file(folder / kCampaignRecordName, ignored);
}

}  // namespace

bool is_torn_campaign_record(const fs::path& instance) {
    return !nlohmann::json::accept(read_file(instance / kCampaignRecordName, kLargestRecord));
}

std::string format_campaign_record(const CampaignRecord& record) {
    const nlohmann::ordered_json json{{"format", kCampaignFormat},
                                      {"folder", as_field(record.folder.native())},
                                      {"target_options", convert(record.target_options, as_field)},
                                      {"command", convert(record.command, as_field)}};
    return json.dump(2) + '\n';
}

CampaignRecord parse_campaign_record(std::string_view text) {
    try {
        const nlohmann::json json = nlohmann::json::parse(text);
        if (const int format = json.at("format").get<int>(); format > kCampaignFormat) {
            throw Error(
                "is in format {}, and this branchfuzz reads up to {}.\nUse a later branchfuzz",
                format, kCampaignFormat);
        }
        return {from_field(json.at("folder").get<std::string>()),
                convert(json.at("target_options").get<Strings>(), from_field),
                convert(json.at("command").get<Strings>(), from_field)};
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
    for (; folder.has_relative_path(); folder = folder.parent_path()) {
        if (has_record(folder)) return folder;
    }
    return std::nullopt;
}

}  // namespace branchfuzz
