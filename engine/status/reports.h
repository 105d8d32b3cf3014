/// The formats of `status`.
#pragma once

#include <string>
#include <vector>

#include "engine/status/campaign_status.h"

namespace branchfuzz {

constexpr int kStatusFormat = 1;

std::string text_status(const CampaignStatus& status);
std::string json_status(const CampaignStatus& status);
/// One page, with no script and nothing to fetch.
std::string html_status(const CampaignStatus& status);

/// What the text and the page have in common. A table's first row has its headings.
using Rows = std::vector<std::vector<std::string>>;
/// A name and a value in each row, with no headings.
Rows total_rows(const CampaignStatus& status);
Rows instance_rows(const CampaignStatus& status);
Rows mutator_rows(const CampaignStatus& status);
Rows focus_rows(const CampaignStatus& status);
/// Each command that an instance fuzzes, once, as a shell would take it.
std::vector<std::string> target_lines(const CampaignStatus& status);
/// Each starts with the instances that it is for.
std::vector<std::string> advice_lines(const CampaignStatus& status);

}  // namespace branchfuzz
