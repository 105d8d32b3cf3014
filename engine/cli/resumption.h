/// What `fuzz` takes over from the instance that it resumes.
#pragma once

#include "engine/cli/fuzz_options.h"

namespace branchfuzz {

struct Resumption {
    Target target;
    /// What the instance is to record. Its builds are still the earlier ones.
    CampaignRecord record;
};

/// Adds the recorded -x and -F to `given`. Throws an Error if the instance is of another program,
/// or if the target cannot be run.
Resumption resume_or_begin(FuzzOptions& given, const Words& command);

}  // namespace branchfuzz
