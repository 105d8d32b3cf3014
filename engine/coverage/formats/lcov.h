#pragma once

#include <string>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// An lcov tracefile of lines, functions and branches. It warns of the modules that have no DWARF,
/// and throws an Error if none has any.
std::string lcov_report(const ProgramCoverage& coverage);

}  // namespace branchfuzz
