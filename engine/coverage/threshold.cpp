#include "engine/coverage/threshold.h"

#include <fmt/core.h>

#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kThresholdDecimals = 6;
constexpr std::uint64_t kMillionthsInAll = 100'000'000;

}  // namespace

std::string percent_text(const Share& share) {
    const std::uint64_t tenths = share.covered * 1000 / std::max<std::uint64_t>(share.total, 1);
    return fmt::format("{}.{}%", tenths / 10, tenths % 10);
}

std::optional<Threshold> Threshold::parse(std::string_view text) {
    if (text.ends_with('%')) text.remove_suffix(1);
    const std::string_view whole = text.substr(0, text.find('.'));
    const std::string_view decimals = text.substr(std::min(whole.size() + 1, text.size()));
    if ((whole.empty() && decimals.empty()) || decimals.size() > kThresholdDecimals)
        return std::nullopt;
    const auto millionths =
        number_in<std::uint64_t>(fmt::format("{}{:0<{}}", whole, decimals, kThresholdDecimals), 10);
    if (!millionths || *millionths > kMillionthsInAll) return std::nullopt;
    return Threshold(*millionths, std::string(text) + '%');
}

bool Threshold::is_met_by(const Share& share) const {
    return share.covered * kMillionthsInAll >=
           millionths_ * std::max<std::uint64_t>(share.total, 1);
}

}  // namespace branchfuzz
