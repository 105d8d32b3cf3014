#pragma once

#include <fmt/core.h>

#include <string>

namespace branchfuzz {

/// A list of a text report, whose `body` has the first `top` of `rows`. Empty if there are none.
inline std::string text_section(std::string_view title, std::string_view body, std::size_t rows,
                                std::size_t top) {
    std::string text = rows == 0 ? "" : fmt::format("\n{}\n{}", title, body);
    if (rows > top) text += fmt::format("  ... and {} more; `--top all` lists them.\n", rows - top);
    return text;
}

}  // namespace branchfuzz
