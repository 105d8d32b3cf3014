#include "engine/mutate/grammar/tree_parser.h"

namespace branchfuzz {

TreeParser::TreeParser(const Grammar& grammar)
    : grammar_(grammar), predicted_(grammar.rules().size()) {
    for (const Grammar::Rule& rule : grammar.rules()) {
        const Index index = dots_.size();
        std::vector<Index>& dots = dots_.emplace_back();
        for (const Grammar::Alternative& alternative : rule.alternatives) {
            dots.push_back(symbols_.size());
            symbols_.insert(symbols_.end(), alternative.symbols.begin(), alternative.symbols.end());
            symbols_.push_back(kEnd | index);
        }
    }
    newest_.resize(symbols_.size(), kNoItem);
}

std::vector<TreeNode> TreeParser::parse(ByteView input) {
    constexpr long kWorkForAByte = 1000;
    constexpr long kMostWork = 1'000'000;
    input_ = input;
    work_left_ = std::min(kMostWork, kWorkForAByte * (std::ssize(input) + 16));
    waiting_starts_.assign(input.size() + 2, 0);
    std::vector<TreeNode> nodes;
    for (Index start = 0; start < input.size() && work_left_ > 0;)
        start = std::max(start + 1, parse_from(start, nodes));
    std::ranges::sort(nodes);
    nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
    return nodes;
}

TreeParser::Index TreeParser::parse_from(Index start, std::vector<TreeNode>& nodes) {
    items_.clear();
    waiting_.clear();
    Index longest = kNoItem;
    Index longest_end = 0;
    std::vector<Item> scanned;
    for (position_ = start;; ++position_) {
        ++sets_;
        set_start_ = items_.size();
        waiting_starts_[position_] = waiting_.size();
        if (position_ == start) predict(grammar_.start());
        for (const Item& item : scanned) add(item);
        scanned.clear();
        for (Index index = set_start_; index < items_.size() && work_left_ > 0; ++index) {
            process(index, scanned);
            if (symbols_[items_[index].dot] == (kEnd | grammar_.start()) &&
                items_[index].origin == start) {
                longest = index;
                longest_end = position_;
            }
        }
        if (scanned.empty() || work_left_ <= 0) break;
        std::ranges::sort(std::span(waiting_).subspan(waiting_starts_[position_]), {},
                          [](Waiting each) { return std::pair(each.rule, each.item); });
    }
    for (const Item& item : items_) newest_[item.dot] = kNoItem;
    if (longest != kNoItem) collect(longest, longest_end, nodes);
    return position_;
}

void TreeParser::process(Index index, std::vector<Item>& scanned) {
    const Item item = items_[index];
    const Grammar::Symbol symbol = symbols_[item.dot];
    if (symbol < Grammar::kFirstRule) {
        if (position_ < input_.size() && input_[position_] == symbol)
            scanned.push_back({item.dot + 1, item.origin, index});
    } else if (symbol < kEnd) {
        const Index rule = symbol - Grammar::kFirstRule;
        if (position_ < input_.size() && grammar_.rules()[rule].first[input_[position_]]) {
            waiting_.push_back({rule, index});
            predict(rule);
        }
        if (grammar_.rules()[rule].can_be_empty) add({item.dot + 1, item.origin, index});
    } else if (item.origin != position_) {
        const std::span set(waiting_.data() + waiting_starts_[item.origin],
                            waiting_.data() + waiting_starts_[item.origin + 1]);
        const Index rule = symbol - kEnd;
        for (auto each = std::ranges::lower_bound(set, rule, {}, &Waiting::rule);
             each != set.end() && each->rule == rule; ++each)
            add({items_[each->item].dot + 1, items_[each->item].origin, each->item, index});
    }
}

void TreeParser::add(Item item) {
    --work_left_;
    Index& newest = newest_[item.dot];
    for (Index twin = newest; twin != kNoItem && twin >= set_start_; twin = items_[twin].twin) {
        --work_left_;
        if (items_[twin].origin == item.origin) return;
    }
    item.twin = std::exchange(newest, items_.size());
    items_.push_back(item);
}

void TreeParser::predict(Index rule) {
    if (std::exchange(predicted_[rule], sets_) == sets_) return;
    const std::vector<Grammar::Alternative>& alternatives = grammar_.rules()[rule].alternatives;
    work_left_ -= std::ssize(alternatives) / 16;
    for (std::size_t i = 0; i < alternatives.size(); ++i) {
        if (alternatives[i].first[input_[position_]]) add({dots_[rule][i], position_});
    }
}

/// An item points only to earlier ones, so this ends whatever circles the grammar has.
void TreeParser::collect(Index root, Index end, std::vector<TreeNode>& nodes) const {
    for (std::vector<std::pair<Index, Index>> finished{{root, end}}; !finished.empty();) {
        auto [index, at] = finished.back();
        finished.pop_back();
        nodes.push_back({symbols_[items_[index].dot] - kEnd, items_[index].origin, at});
        for (; items_[index].before != kNoItem; index = items_[index].before) {
            const Item& item = items_[index];
            const Grammar::Symbol passed = symbols_[item.dot - 1];
            if (item.child != kNoItem) {
                finished.emplace_back(item.child, at);
                at = items_[item.child].origin;
            } else if (passed >= Grammar::kFirstRule) {
                nodes.push_back({passed - Grammar::kFirstRule, at, at});
            } else {
                --at;
            }
        }
    }
}

}  // namespace branchfuzz
