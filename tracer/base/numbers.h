/// Counts, for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace branchfuzz {

/// Such as `1,234`.
std::string with_commas(std::uint64_t number);

/// Such as `1 branch` or `1,234 branches`.
std::string count_of(std::uint64_t number, std::string_view one, std::string_view many);

/// Such as `1 input` or `1234 inputs`, for lines that scripts read too.
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace branchfuzz
