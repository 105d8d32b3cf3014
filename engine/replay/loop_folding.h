#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace branchfuzz {

/// A line of a listing whose repeats are folded: one item, or the heading of a loop.
struct FoldedLine {
    bool operator==(const FoldedLine&) const = default;
    [[nodiscard]] bool is_heading() const { return rounds != 0; }

    /// How many loops are around it.
    std::uint32_t depth = 0;
    /// The item's index, in the last round of those loops.
    std::size_t index = 0;
    /// For a heading, how often the deeper lines that follow it repeat.
    std::uint64_t rounds = 0;
    /// For a heading: the loop reaches back to the first item, so it may have begun earlier.
    bool may_start_earlier = false;
};

/// Folds runs of items that repeat exactly, loops in loops too. Equal numbers are equal items.
std::vector<FoldedLine> fold_loops(std::span<const std::uint32_t> items);

/// The last `count` lines, after the headings of the loops that the first of them is in.
std::vector<FoldedLine> last_lines(std::span<const FoldedLine> lines, std::size_t count);

std::string indent_of(const FoldedLine& line);

/// `more_before` says that the items are only the end of what there was.
std::string heading_of(const FoldedLine& line, bool more_before);

}  // namespace branchfuzz
