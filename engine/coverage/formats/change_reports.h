/// The reports of `cov --baseline`.
#pragma once

#include "engine/coverage/baseline/coverage_change.h"

namespace branchfuzz {

/// `baseline` is the name of its file. Each list has at most `top` rows.
std::string text_report(const CoverageChange& change, std::string_view baseline, std::size_t top);
std::string json_report(const CoverageChange& change, std::string_view baseline);

}  // namespace branchfuzz
