#pragma once

#include <optional>
#include <string>

#include "engine/coverage/program_coverage.h"

namespace branchfuzz {

/// Such as `37.9%`. It is rounded down, so that 100% means all.
std::string percent_text(const Share& share);

/// A percentage that coverage must reach. It is kept as a fraction, so nothing is rounded.
class Threshold {
public:
    /// Such as `80`, `80.5` or `80%`, with up to six decimals. Nothing unless it is from 0 to 100.
    static std::optional<Threshold> parse(std::string_view text);

    /// A share of nothing meets only 0.
    [[nodiscard]] bool is_met_by(const Share& share) const;
    /// Such as `80.5%`.
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    Threshold(std::uint64_t millionths, std::string text)
        : millionths_(millionths), text_(std::move(text)) {}

    /// Of a percent.
    std::uint64_t millionths_;
    std::string text_;
};

}  // namespace branchfuzz
