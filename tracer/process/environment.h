/// Lists of NAME=VALUE.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace branchfuzz {

using Environment = std::vector<std::string>;

/// The last line of an error about a program that does not start or work.
constexpr std::string_view kEnvironmentAdvice =
    "It gets few of your variables and an empty HOME; --env NAME passes one on, and --inherit-env "
    "all.";

/// This process's.
Environment whole_environment();

/// The part of that which says where programs and libraries are, and sets the locale and the
/// sanitizers. It is all that a target gets unasked, since whatever a target compares can end up in
/// a corpus.
Environment small_environment();

/// What is before the first `=`; all of it if there is none.
std::string_view name_in(std::string_view entry);

/// The last entry of that name.
std::optional<std::string> variable_in(const Environment& environment, std::string_view name);

/// Replaces the entry of that name, if there is one.
void set_variable(Environment& environment, const std::string& entry);

}  // namespace branchfuzz
