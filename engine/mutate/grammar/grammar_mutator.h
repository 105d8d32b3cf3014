#pragma once

#include <memory>
#include <unordered_map>

#include "engine/mutate/grammar/tree_parser.h"
#include "engine/mutate/mutator.h"

namespace branchfuzz {

/// Makes inputs from a grammar, and regrows, splices and nests the subtrees of those that fit it.
/// Trees are never stored: an input is parsed when it is needed, so any mutator's finds have one.
class GrammarMutator final : public Mutator {
public:
    GrammarMutator(const Grammar& grammar, std::size_t largest, std::uint64_t seed)
        : grammar_(grammar), parser_(grammar), largest_(largest), random_(seed) {}

    [[nodiscard]] std::string name() const override { return "grammar"; }
    [[nodiscard]] bool suits(const Parent& parent) const override;
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;
    bool trim(Reducer& reducer) override;

private:
    struct Tree {
        [[nodiscard]] std::span<const TreeNode> of_rule(std::uint32_t rule) const;

        ByteView text;
        std::span<const TreeNode> nodes;
    };

    Tree tree_of(const Parent& input);
    Patch choose_patch(std::span<const Tree> trees);
    const TreeNode* choose_descendant(const Tree& tree, const TreeNode& node);
    Bytes generate(std::uint32_t rule);

    const Grammar& grammar_;
    TreeParser parser_;
    std::size_t largest_;
    Random random_;
    /// By the input's id.
    std::unordered_map<std::size_t, std::vector<TreeNode>> parsed_;
    std::size_t parsed_nodes_ = 0;
    /// Those of the parent's nodes.
    std::vector<std::uint32_t> rules_;
};

}  // namespace branchfuzz
