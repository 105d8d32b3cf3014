#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/coverage/blockers/blockers.h"

namespace branchfuzz {

/// What `triage` says of an input that crashes. It names no module by its id, so it can be stored.
struct InputFinding {
    std::string group;
    std::string verdict;
    /// A location, and the name of its function, which may be empty.
    std::string place;
    std::string function;
    /// The untouched program crashes too.
    bool is_confirmed = false;
};

/// All that the text, the JSON report and the page tell.
struct CoverageReport {
    const ProgramCoverage& coverage;
    std::string command;
    /// By their dependence, and then by what is behind them.
    std::vector<Blocker> blockers;
    /// Both by input. One that has crashed or timed out has the shell's command to replay it.
    std::map<std::uint32_t, InputFinding> findings{};
    std::map<std::uint32_t, std::string> replays{};
};

}  // namespace branchfuzz
