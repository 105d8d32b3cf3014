/// The reports of `cov` that explain blockers and crashes, for which a few inputs are run again.
#pragma once

#include <string>

#include "engine/cli/cov_options.h"
#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// What has made a corpus's runs.
struct RunOrigin {
    /// The program's command line, or the recording's name.
    std::string command;
    ModuleSet& modules;
    /// Null for a recording.
    const Target* target = nullptr;
};

/// In the format that `options` ask for: text, json, html or dictionary.
std::string studied_report(const CovOptions& options, const ProgramCoverage& coverage,
                           const RunOrigin& origin);

}  // namespace branchfuzz
