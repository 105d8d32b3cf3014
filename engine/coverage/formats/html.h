#pragma once

#include <string>

#include "engine/coverage/coverage_report.h"

namespace branchfuzz {

/// One page that needs nothing else: the files of page/, the JSON report, and the disassembly. It
/// has that of 16 MiB of code at most, and of the functions that were reached first.
std::string html_report(const CoverageReport& report);

}  // namespace branchfuzz
