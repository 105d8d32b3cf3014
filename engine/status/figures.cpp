#include "engine/status/figures.h"

#include <fmt/core.h>

#include <algorithm>

namespace branchfuzz {
namespace {

constexpr std::uint64_t kMinute = 60;
constexpr std::uint64_t kHour = 60 * kMinute;
constexpr std::uint64_t kDay = 24 * kHour;

}  // namespace

std::string grouped(std::uint64_t number) {
    if (number < 1000) return std::to_string(number);
    return fmt::format("{},{:03}", grouped(number / 1000), number % 1000);
}

std::string rounded(double number) {
    return grouped(static_cast<std::uint64_t>(std::clamp(number + 0.5, 0.0, 1e19)));
}

std::string clock_time(std::uint64_t seconds) {
    const std::string days = seconds >= kDay ? fmt::format("{}d ", seconds / kDay) : "";
    return fmt::format("{}{}:{:02}:{:02}", days, seconds % kDay / kHour, seconds % kHour / kMinute,
                       seconds % kMinute);
}

std::string time_since(std::uint64_t date, std::uint64_t now) {
    if (date == 0) return "never";
    const std::uint64_t seconds = now - std::min(date, now);
    if (seconds < 2 * kMinute) return fmt::format("{} s ago", seconds);
    if (seconds < 2 * kHour) return fmt::format("{} min ago", seconds / kMinute);
    if (seconds < 2 * kDay) return fmt::format("{} h ago", seconds / kHour);
    return fmt::format("{} days ago", seconds / kDay);
}

}  // namespace branchfuzz
