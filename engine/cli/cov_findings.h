/// What a coverage report says of the inputs that crash or time out.
#pragma once

#include "engine/cli/target.h"
#include "engine/coverage/coverage_report.h"

namespace branchfuzz {

/// By input. A command holds no variable's value, since a report is often passed on.
std::map<std::uint32_t, std::string> replay_commands(const Target& target,
                                                     const CorpusCoverage& corpus);

/// Sorts the first 1,000 inputs that have crashed into groups, as `triage` does. `workers` is the
/// text of -j.
std::map<std::uint32_t, InputFinding> examine_crashes(const Target& target, ModuleSet& modules,
                                                      const ProgramCoverage& coverage,
                                                      const std::string& workers);

}  // namespace branchfuzz
