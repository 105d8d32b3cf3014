#include "engine/mutate/grammar/grammar.h"

#include <deque>

#include "tracer/base/error.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kHighestCost = 1 << 20;
/// Bytes count little, so that a long keyword is as likely as a short one.
constexpr std::size_t kBytesForCost = 32;

}  // namespace

Grammar::Grammar(std::vector<Rule> rules, std::uint32_t start)
    : rules_(std::move(rules)), start_(start) {
    std::vector<std::vector<std::uint32_t>> users(rules_.size());
    std::deque<std::uint32_t> stale;
    for (std::uint32_t index = 0; index < rules_.size(); ++index) {
        stale.push_back(index);
        for (const Alternative& alternative : rules_[index].alternatives) {
            for (const Symbol symbol : alternative.symbols) {
                if (symbol >= kFirstRule) users[symbol - kFirstRule].push_back(index);
            }
        }
    }
    for (std::vector<bool> is_stale(rules_.size(), true); !stale.empty(); stale.pop_front()) {
        is_stale[stale.front()] = false;
        if (!update(rules_[stale.front()])) continue;
        for (const std::uint32_t user : users[stale.front()]) {
            if (!is_stale[user]) stale.push_back(user);
            is_stale[user] = true;
        }
    }
    check_costs();
}

/// From what is known of the rules that it uses. Returns whether anything has changed.
bool Grammar::update(Rule& rule) const {
    const std::tuple before{rule.first, rule.cost, rule.can_be_empty};
    for (Alternative& alternative : rule.alternatives) {
        std::size_t cost = 1 + (alternative.symbols.size() / kBytesForCost);
        bool is_empty = true;
        for (const Symbol symbol : alternative.symbols) {
            if (symbol < kFirstRule) {
                if (std::exchange(is_empty, false)) alternative.first.set(symbol);
                continue;
            }
            const Rule& used = rules_[symbol - kFirstRule];
            if (is_empty) alternative.first |= used.first;
            is_empty = is_empty && used.can_be_empty;
            cost = std::max(cost, used.cost) == SIZE_MAX ? SIZE_MAX
                                                         : std::min(cost + used.cost, kHighestCost);
        }
        alternative.cost = cost;
        rule.first |= alternative.first;
        rule.cost = std::min(rule.cost, cost);
        rule.can_be_empty = rule.can_be_empty || is_empty;
    }
    return before != std::tuple{rule.first, rule.cost, rule.can_be_empty};
}

void Grammar::check_costs() const {
    const auto is_endless = [&](Symbol symbol) {
        return symbol >= kFirstRule && rules_[symbol - kFirstRule].cost == SIZE_MAX;
    };
    const Rule* rule = &*std::ranges::max_element(rules_, {}, &Rule::cost);
    if (rule->cost < kHighestCost) return;
    if (rule->cost != SIZE_MAX) {
        throw Error(
            "has the rule {}, whose shortest text takes a million steps to make.\nGive it a "
            "shorter alternative",
            printable(rule->name));
    }
    // The fault is in the circle that this leads to.
    for (std::vector<bool> seen(rules_.size()); !seen[rule - rules_.data()];) {
        seen[rule - rules_.data()] = true;
        rule = &rules_[*std::ranges::find_if(rule->alternatives.front().symbols, is_endless) -
                       kFirstRule];
    }
    throw Error(
        "has the rule {}, which never ends.\nGive it an alternative that does not lead back to it",
        printable(rule->name));
}

Bytes Grammar::generate(std::uint32_t rule, std::size_t spare, Random& random) const {
    struct Pending {
        Symbol symbol;
        /// What it may take of `spare`, so that some is left for what follows it.
        std::size_t share;
    };
    Bytes text;
    for (std::vector<Pending> pending{{kFirstRule + rule, spare}}; !pending.empty();) {
        const auto [symbol, share] = pending.back();
        pending.pop_back();
        if (symbol < kFirstRule) {
            text.push_back(symbol);
            continue;
        }
        const Rule& expanded = rules_[symbol - kFirstRule];
        const std::size_t most = expanded.cost + std::min(share, spare);
        const Alternative* chosen = &random.pick(expanded.alternatives);
        for (int tries = 0; chosen->cost > most; ++tries) {
            chosen = tries < 16 ? &random.pick(expanded.alternatives)
                                : &*std::ranges::min_element(expanded.alternatives, {},
                                                             &Alternative::cost);
        }
        spare -= chosen->cost - expanded.cost;
        const std::size_t left = most - chosen->cost;
        for (std::size_t i = chosen->symbols.size(); i > 0; --i) {
            const Symbol each = chosen->symbols[i - 1];
            const bool shares = each >= kFirstRule && chosen->symbols.size() > 1;
            pending.push_back({each, shares ? left - random.below(1 + (left / 2)) : left});
        }
    }
    return text;
}

}  // namespace branchfuzz
