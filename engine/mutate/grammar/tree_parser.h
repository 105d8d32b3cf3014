#pragma once

#include "engine/mutate/grammar/grammar.h"

namespace branchfuzz {

/// A stretch of an input that is a text of one rule.
struct TreeNode {
    auto operator<=>(const TreeNode&) const = default;

    std::uint32_t rule;
    std::uint32_t start;
    std::uint32_t end;
};

/// Earley's parser, which takes any grammar. Of several trees it gives one. Its work is bounded by
/// the input's size, and it gives what it has when that is used up.
class TreeParser {
public:
    explicit TreeParser(const Grammar& grammar);

    /// The nodes of those stretches that fit the start rule, by rule and then by place.
    std::vector<TreeNode> parse(ByteView input);

private:
    using Index = std::uint32_t;
    static constexpr Index kNoItem = UINT32_MAX;
    /// In `symbols_`, with the rule: the end of an alternative.
    static constexpr Grammar::Symbol kEnd = 1U << 31;

    /// An alternative that has been matched from `origin` on, up to `dot` in `symbols_`.
    struct Item {
        Index dot;
        Index origin;
        /// The item that it has moved on from, and the finished one that it has moved over.
        Index before = kNoItem;
        Index child = kNoItem;
        /// The earlier one of its set with the same dot.
        Index twin = kNoItem;
    };
    struct Waiting {
        Index rule;
        Index item;
    };

    /// Returns where it has failed, or the input's size.
    Index parse_from(Index start, std::vector<TreeNode>& nodes);
    void process(Index index, std::vector<Item>& scanned);
    void add(Item item);
    void predict(Index rule);
    void collect(Index root, Index end, std::vector<TreeNode>& nodes) const;

    const Grammar& grammar_;
    std::vector<Grammar::Symbol> symbols_;
    /// For each rule, the first dot of each alternative.
    std::vector<std::vector<Index>> dots_;

    ByteView input_;
    Index position_ = 0;
    long work_left_ = 0;
    std::vector<Item> items_;
    Index set_start_ = 0;
    /// Each set's items that wait for a rule, in order of that, and where each set's begin.
    std::vector<Waiting> waiting_;
    std::vector<Index> waiting_starts_;
    /// The newest item with each dot; and the set in which each rule was last predicted.
    std::vector<Index> newest_;
    std::vector<std::uint64_t> predicted_;
    std::uint64_t sets_ = 0;
};

}  // namespace branchfuzz
