/// campaign.json: the version of a campaign's format, and its target. Limit: 16 MiB.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tracer/base/files.h"

namespace branchfuzz {

constexpr int kCampaignFormat = 2;
constexpr std::string_view kCampaignRecordName = "campaign.json";

/// All that it takes to run a target again. A campaign and a crash record each keep one.
struct TargetRecord {
    bool operator==(const TargetRecord&) const = default;
    /// The value of an option, by its long name such as `--function`; empty if it is not there.
    [[nodiscard]] std::string option(std::string_view name) const;

    /// Where the command was given.
    fs::path folder;
    /// The TARGET part of the command line.
    std::vector<std::string> target_options;
    std::vector<std::string> command;
    /// The variables that it got unasked, and only the names of those that --inherit-env gave it.
    std::vector<std::string> environment{};
    std::vector<std::string> inherited_names{};
    /// Where its clock started, in Unix seconds. It is 0 in format 1, which has no environment.
    std::int64_t date = 0;
    /// Where the campaign's instance was, which tells whether that has moved. May be empty.
    fs::path instance{};
    /// Under --function with --data: what the input's file holds, to take the program there.
    Bytes lead_in{};
};

/// What tells one build of each covered module from another, by its file name. The program's own
/// file, which may be a script, is there as kProgramBuild.
using Builds = std::map<std::string, std::string>;
constexpr const char* kProgramBuild = "/program";

/// That for kProgramBuild: a hash of the content, so that a patch counts. Empty for no file.
std::string build_of(const fs::path& program);

struct CampaignRecord {
    bool operator==(const CampaignRecord&) const = default;

    TargetRecord target;
    /// Those of -x and -F.
    std::vector<std::string> dictionaries{};
    std::vector<std::string> foreign_folders{};
    /// Those of --grammar, which has one at most, --mutator and --focus.
    std::vector<std::string> grammars{};
    std::vector<std::string> mutators{};
    std::vector<std::string> focus{};
    /// What `auto` has chosen, if it has, and why.
    std::string tracer{};
    std::string tracer_reason{};
    /// Those that the findings have been run on.
    Builds builds{};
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
/// instance, or else the first that records a target. Another user's instance holds only what is on
/// its shelves, since anyone can put one in /tmp.
std::optional<fs::path> find_instance(const fs::path& path);

}  // namespace branchfuzz
