/// campaign.json: the version of a campaign's format, and its target. Limit: 4 MiB.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

constexpr int kCampaignFormat = 1;
constexpr std::string_view kCampaignRecordName = "campaign.json";

struct CampaignRecord {
    bool operator==(const CampaignRecord&) const = default;

    /// Where the command was given.
    fs::path folder;
    /// The TARGET part of the command line.
    std::vector<std::string> target_options;
    std::vector<std::string> command;
};

/// A record that is no whole JSON document, as a machine that loses power may leave it.
bool is_torn_campaign_record(const fs::path& instance);

std::string format_campaign_record(const CampaignRecord& record);

/// Throws an Error whose text continues a sentence about the file.
CampaignRecord parse_campaign_record(std::string_view text);

/// The record of the instance folder `instance`. Throws an Error if it is broken or from a later
/// version.
CampaignRecord read_campaign_record(const fs::path& instance);

/// The instance folder that holds `path` or is `path`. For a campaign's own folder, its default
/// instance, or else the first that records a target.
std::optional<fs::path> find_instance(const fs::path& path);

}  // namespace branchfuzz
