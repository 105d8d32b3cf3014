#pragma once

#include <vector>

#include "engine/fuzz/options.h"
#include "engine/store/campaign_folder.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

struct CampaignResult {
    /// The untouched program has crashed on an input that this run of the campaign tried.
    bool crash_confirmed = false;
    std::uint64_t runs = 0;
    /// The file of the target whose replacement has ended it, if one has.
    fs::path replaced{};
};

/// Fuzzes, with a worker for each set of tracers, until a limit is reached or the user interrupts.
/// Making those may start the target, so it counts as part of the campaign.
CampaignResult run_campaign(const CampaignOptions& options, CampaignFolder& folder,
                            const ModuleSet& modules,
                            const std::function<std::vector<WorkerTracers>()>& make_tracers);

}  // namespace branchfuzz
