/// Numbers and times, for people.
#pragma once

#include <cstdint>
#include <string>

#include "engine/store/stats.h"

namespace branchfuzz {

/// `1,235` for 1234.6.
std::string rounded(double number);

/// `1:02:03`, or from a day on `2d 1:02:03`.
std::string clock_time(std::uint64_t seconds);

/// `5 min ago`, or `never` for the date 0. Both are Unix times.
std::string time_since(std::uint64_t date, std::uint64_t now);

/// Such as "reached", or "3 decisions away".
std::string nearness(const FocusStats& place);
/// For all places, in a few words.
std::string focus_summary(std::span<const FocusStats> places);

}  // namespace branchfuzz
