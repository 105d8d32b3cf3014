/// The reports of `cov` that explain blockers and crashes, for which a few inputs are run again.
#pragma once

#include <functional>
#include <string>
#include <string_view>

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
    /// The text that an earlier command kept under `name` for the same target and corpus, if its
    /// runs still hold; else what `make` gives, which is then kept. A `ModuleId` is valid in one
    /// process only, so the text must name its modules.
    std::function<std::string(std::string_view name, const std::function<std::string()>& make)>
        remember =
            [](std::string_view, const std::function<std::string()>& make) { return make(); };
};

/// In the format that `options` ask for: text, json, html or dictionary.
std::string studied_report(const CovOptions& options, const ProgramCoverage& coverage,
                           const RunOrigin& origin);

}  // namespace branchfuzz
