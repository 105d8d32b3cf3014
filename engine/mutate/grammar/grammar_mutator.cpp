#include "engine/mutate/grammar/grammar_mutator.h"

#include "engine/mutate/input_size.h"
#include "engine/mutate/repetition.h"

namespace branchfuzz {
namespace {

Stretch place_of(const TreeNode& node) {
    return {node.start, node.end};
}

Patch in_place_of(const TreeNode& node, ByteView bytes) {
    return {node.start, place_of(node).size(), {bytes.begin(), bytes.end()}};
}

}  // namespace

std::span<const TreeNode> GrammarMutator::Tree::of_rule(std::uint32_t rule) const {
    return {std::ranges::lower_bound(nodes, rule, {}, &TreeNode::rule),
            std::ranges::upper_bound(nodes, rule, {}, &TreeNode::rule)};
}

bool GrammarMutator::suits(const Parent& parent) const {
    return parent.data.size() <= kLargestSmallInput;
}

GrammarMutator::Tree GrammarMutator::tree_of(const Parent& input) {
    const auto [known, is_new] = parsed_.try_emplace(input.id);
    if (is_new) {
        known->second = parser_.parse(input.data.first(std::min(input.data.size(), kWindowSize)));
        known->second.shrink_to_fit();
        parsed_nodes_ += known->second.size();
    }
    return {input.data, known->second};
}

void GrammarMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                            std::vector<Mutant>& mutants) {
    constexpr std::size_t kMostParsedNodes = 4 << 20;
    if (parsed_nodes_ > kMostParsedNodes) {
        parsed_.clear();
        parsed_nodes_ = 0;
    }
    std::vector<Tree> trees{tree_of(parent)};
    for (const Parent& donor : donors) trees.push_back(tree_of(donor));
    rules_.clear();
    for (const TreeNode& node : trees.front().nodes) {
        if (rules_.empty() || rules_.back() != node.rule) rules_.push_back(node.rule);
    }

    std::vector<Patch> patches;
    for (Mutant& mutant : mutants) {
        if (rules_.empty() || random_.one_in(16)) {
            mutant = {generate(grammar_.start())};
        } else {
            patches.resize(random_.small(3));
            for (Patch& patch : patches) patch = choose_patch(trees);
            apply_from_the_end(parent, patches, mutant);
        }
        complete(mutant, parent, largest_);
    }
}

/// By rule first, since most nodes are letters and blanks.
Patch GrammarMutator::choose_patch(std::span<const Tree> trees) {
    const Tree& own = trees.front();
    const TreeNode& node = random_.pick(own.of_rule(random_.pick(rules_)));
    const std::size_t way = random_.below(8);
    const Tree& source = random_.pick(trees);
    if (const std::span<const TreeNode> others = source.of_rule(node.rule);
        way < 3 && !others.empty())
        return in_place_of(node, place_of(random_.pick(others)).in(source.text));
    const TreeNode* inner = way == 3 ? choose_descendant(own, node) : nullptr;
    if (inner == nullptr) return in_place_of(node, generate(node.rule));
    const ByteView before = Stretch{node.start, inner->start}.in(own.text);
    const ByteView after = Stretch{inner->end, node.end}.in(own.text);
    const std::size_t times =
        random_.one_in(3) ? 0 : 1 + repetitions(random_, before.size() + after.size());
    return in_place_of(node, wrapped(place_of(*inner).in(own.text), before, after, times));
}

/// One of the same rule, or null.
const TreeNode* GrammarMutator::choose_descendant(const Tree& tree, const TreeNode& node) {
    const std::span<const TreeNode> all = tree.of_rule(node.rule);
    const std::span near(std::ranges::lower_bound(all, node.start, {}, &TreeNode::start),
                         std::ranges::upper_bound(all, node.end, {}, &TreeNode::start));
    for (int tries = 0; tries < 4; ++tries) {
        const TreeNode& other = random_.pick(near);
        if (other != node && place_of(node).holds(place_of(other))) return &other;
    }
    return nullptr;
}

Bytes GrammarMutator::generate(std::uint32_t rule) {
    constexpr std::size_t kMostSpare = 128;
    return grammar_.generate(rule, 4 + random_.small(kMostSpare), random_);
}

/// Tries, for large subtrees, a descendant or a least text in their place.
bool GrammarMutator::trim(Reducer& reducer) {
    constexpr std::size_t kMostCuts = 16;
    if (reducer.best().size() > kWindowSize) return false;
    const std::vector<TreeNode> nodes = parser_.parse(reducer.best());
    const Tree tree{reducer.best(), nodes};
    std::vector<Patch> cuts;
    for (std::size_t tries = 0; tries < 8 * kMostCuts && !nodes.empty(); ++tries) {
        const TreeNode& node = random_.pick(nodes);
        if (place_of(node).size() < 4) continue;
        const TreeNode* inner = choose_descendant(tree, node);
        Patch cut = inner != nullptr ? in_place_of(node, place_of(*inner).in(tree.text))
                                     : in_place_of(node, grammar_.generate(node.rule, 0, random_));
        if (cut.bytes.size() < cut.removed) cuts.push_back(std::move(cut));
    }
    cuts.resize(std::min(cuts.size(), kMostCuts));
    std::ranges::stable_sort(cuts, std::greater(),
                             [](const Patch& cut) { return cut.removed - cut.bytes.size(); });
    reducer.attempt_each(cuts);
    return !nodes.empty();
}

}  // namespace branchfuzz
