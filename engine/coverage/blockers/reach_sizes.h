/// How much of a directed graph lies behind each of many sets of nodes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace branchfuzz {

/// An amount of code.
struct CodeAmount {
    CodeAmount& operator+=(const CodeAmount& other);
    CodeAmount& operator-=(const CodeAmount& other);

    std::uint64_t blocks = 0;
    std::uint64_t functions = 0;
    std::uint64_t bytes = 0;
};

/// Nodes are numbered in the order in which they are added.
class CodeGraph {
public:
    void add_node(CodeAmount amount);
    /// To the last node.
    void add_successor(std::uint32_t node) { successors_.push_back(node); }

    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(amounts_.size()); }
    [[nodiscard]] const CodeAmount& amount_of(std::uint32_t node) const { return amounts_[node]; }
    [[nodiscard]] std::span<const std::uint32_t> successors_of(std::uint32_t node) const;

    /// Appends to `found` the nodes that `starts` lead to, themselves included. `marks` has an
    /// entry for each node; those that are `mark` are left out, and those that are found become so.
    void search(std::span<const std::uint32_t> starts, std::vector<std::uint32_t>& marks,
                std::uint32_t mark, std::vector<std::uint32_t>& found) const;

private:
    std::vector<CodeAmount> amounts_;
    std::vector<std::uint32_t> first_successors_;
    std::vector<std::uint32_t> successors_;
};

struct Reach : CodeAmount {
    /// If not, the amounts are upper bounds.
    bool is_exact = true;
};

/// The time grows linearly with the graph, which no exact method's does. So what is behind a node
/// is kept as a few ranges of node numbers, which is an upper bound where gaps between ranges had
/// to be closed. Such answers are then made exact by a search, the largest first, until `work`
/// steps and some for each node are used up.
std::vector<Reach> measure_reach(const CodeGraph& graph,
                                 const std::vector<std::vector<std::uint32_t>>& starts,
                                 std::uint64_t work = 1 << 26);

}  // namespace branchfuzz
