/// The values of options. Each parser throws an Error that names the option.
#pragma once

#include <cstdint>
#include <string_view>

#include "tracer/model/outcome.h"

namespace branchfuzz {

/// A decimal number from `least` to `most`.
std::uint64_t parse_number(std::string_view option, std::string_view text, std::uint64_t least,
                           std::uint64_t most);

/// Bytes, up to `most`: a number of `unit`s, or one with the suffix k, M, G or T.
std::uint64_t parse_size(std::string_view option, std::string_view text, std::uint64_t unit,
                         std::uint64_t most);

/// The value of -j. If it is empty, the cores available.
std::size_t parse_workers(std::string_view text);

struct TimeoutOption {
    Duration limit{};
    /// `N+`: the limit is only a ceiling for a measured value.
    bool is_ceiling = false;
};

/// Milliseconds, from 5 to a day.
TimeoutOption parse_timeout(std::string_view text);

}  // namespace branchfuzz
