#pragma once

#include <bitset>
#include <string>
#include <vector>

#include "engine/mutate/random.h"
#include "tracer/base/bytes.h"

namespace branchfuzz {

/// A context-free grammar over bytes. It never changes, so workers share one.
class Grammar {
public:
    /// A byte, or `kFirstRule` and the index of a rule.
    using Symbol = std::uint32_t;
    static constexpr Symbol kFirstRule = 256;

    struct Alternative {
        std::vector<Symbol> symbols;
        /// The bytes that its texts can start with.
        std::bitset<256> first{};
        /// The least work that it takes to make a text: about the number of nodes in its tree.
        std::size_t cost = SIZE_MAX;
    };
    struct Rule {
        std::string name;
        std::vector<Alternative> alternatives{};
        std::bitset<256> first{};
        std::size_t cost = SIZE_MAX;
        bool can_be_empty = false;
    };

    /// Throws an Error, whose text continues a sentence about the file, if a rule has no text of a
    /// bearable size.
    Grammar(std::vector<Rule> rules, std::uint32_t start);

    [[nodiscard]] const std::vector<Rule>& rules() const { return rules_; }
    [[nodiscard]] std::uint32_t start() const { return start_; }

    /// A text of `rule` whose cost is at most `spare` above the least.
    [[nodiscard]] Bytes generate(std::uint32_t rule, std::size_t spare, Random& random) const;

private:
    bool update(Rule& rule) const;
    void check_costs() const;

    std::vector<Rule> rules_;
    std::uint32_t start_;
};

}  // namespace branchfuzz
