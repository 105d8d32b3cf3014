#pragma once

#include <vector>

#include "engine/status/campaign_status.h"
#include "engine/status/line_chart.h"

namespace branchfuzz {

/// A campaign's edges, speed, corpus and crashes over its own time. Each chart has a series for
/// each instance, in order, and then one for the whole campaign, which ends at the figure in the
/// title.
std::vector<LineChart> campaign_charts(const CampaignStatus& status);

}  // namespace branchfuzz
