#pragma once

#include <string>

#include "engine/coverage/coverage_report.h"

namespace branchfuzz {

/// The values that blockers want, each once and by their rank, as a dictionary for `fuzz -x`.
std::string dictionary_report(const CoverageReport& report);

}  // namespace branchfuzz
