#include "engine/cli/quantities.h"

#include <cctype>
#include <charconv>
#include <optional>

#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

std::optional<std::uint64_t> decimal(std::string_view text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

}  // namespace

std::uint64_t parse_number(std::string_view option, std::string_view text, std::uint64_t least,
                           std::uint64_t most) {
    const std::optional<std::uint64_t> value = decimal(text);
    if (!value || *value < least || *value > most) {
        throw Error("{} takes a whole number from {} to {}, not '{}'.", option, least, most,
                    printable(text));
    }
    return *value;
}

std::uint64_t parse_size(std::string_view option, std::string_view text, std::uint64_t unit,
                         std::uint64_t most) {
    constexpr std::string_view kSuffixes = "kmgt";
    std::string_view digits = text;
    const std::size_t suffix = text.empty() ? std::string_view::npos
                                            : kSuffixes.find(static_cast<char>(std::tolower(
                                                  static_cast<unsigned char>(text.back()))));
    if (suffix != std::string_view::npos) {
        unit = std::uint64_t{1} << (10 * (suffix + 1));
        digits.remove_suffix(1);
    }
    const std::optional<std::uint64_t> value = decimal(digits);
    if (!value || *value == 0 || *value > most / unit) {
        throw Error("{} takes a size such as 200 or 64M, up to {}M, not '{}'.", option, most >> 20,
                    printable(text));
    }
    return *value * unit;
}

std::size_t parse_workers(std::string_view text) {
    constexpr std::size_t kMostWorkers = 1024;
    return text.empty() ? available_cores() : parse_number("-j", text, 1, kMostWorkers);
}

TimeoutOption parse_timeout(std::string_view text) {
    constexpr std::uint64_t kShortest = 5;
    constexpr std::uint64_t kDay = 86'400'000;
    const bool is_ceiling = text.ends_with('+');
    if (is_ceiling) text.remove_suffix(1);
    return {std::chrono::milliseconds(parse_number("-t, in milliseconds,", text, kShortest, kDay)),
            is_ceiling};
}

}  // namespace branchfuzz
