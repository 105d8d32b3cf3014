#pragma once

#include <string>

#include "engine/coverage/comparison.h"
#include "engine/coverage/coverage_report.h"

namespace branchfuzz {

/// For a person. Each list stops after `top` rows, and says how many it has left out.
std::string text_report(const CoverageReport& report, std::size_t top);

/// One side of a comparison, which the user knows as `name`.
std::string text_report(const Surplus& surplus, std::string_view name, std::size_t top);

}  // namespace branchfuzz
