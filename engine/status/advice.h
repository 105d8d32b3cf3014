#pragma once

#include <string_view>
#include <vector>

#include "engine/store/stats.h"

namespace branchfuzz {

constexpr std::string_view kFullDiskAdvice =
    "The disk is full. Free some space, and the campaign goes on with nothing lost.";

/// What is wrong with an instance of ours, and what to do about it, the gravest first. The texts
/// are constant, so a log can say each once; and each fits two lines of the status screen.
std::vector<std::string_view> advice_for(const Stats& stats);

}  // namespace branchfuzz
