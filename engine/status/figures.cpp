#include "engine/status/figures.h"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

constexpr std::uint64_t kMinute = 60;
constexpr std::uint64_t kHour = 60 * kMinute;
constexpr std::uint64_t kDay = 24 * kHour;

}  // namespace

std::string rounded(double number) {
    return with_commas(static_cast<std::uint64_t>(std::clamp(number + 0.5, 0.0, 1e19)));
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

std::string nearness(const FocusStats& place) {
    if (!place.distance) return "no way known yet";
    return *place.distance == 0 ? "reached" : counted(*place.distance, "decision") + " away";
}

std::string focus_summary(std::span<const FocusStats> places) {
    if (places.size() == 1) return "focus " + nearness(places.front());
    const auto reached =
        std::ranges::count_if(places, [](const FocusStats& each) { return each.distance == 0; });
    return fmt::format("focus {} of {} reached", reached, places.size());
}

}  // namespace branchfuzz
