/// Numbers, as people read and type them.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace branchfuzz {

/// Such as `1,234`.
std::string with_commas(std::uint64_t number);

/// Such as `1 branch` or `1,234 branches`.
std::string count_of(std::uint64_t number, std::string_view one, std::string_view many);

/// Such as `1 input` or `1234 inputs`, for lines that scripts read too.
std::string counted(std::uint64_t count, std::string_view noun);

/// Nothing unless all of `text` is a number that fits. One in base 16 may start with 0x.
template <typename Number>
std::optional<Number> number_in(std::string_view text, int base) {
    if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
    Number number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace branchfuzz
