#include "engine/coverage/blockers/reach_sizes.h"

#include <algorithm>
#include <utility>

#include "tracer/base/interrupt.h"

namespace branchfuzz {
namespace {

constexpr std::uint32_t kUnseen = UINT32_MAX;

/// A graph with one node for each set of another's nodes that all reach each other. A node's
/// successors have lower numbers, and most of what it reaches is numbered just before it.
struct Condensed {
    /// All that `members` lead to in `other` has been added, or is among them.
    void add(const CodeGraph& other, std::span<const std::uint32_t> members) {
        const std::uint32_t number = graph.size();
        CodeAmount amount;
        for (const std::uint32_t member : members) {
            node_of[member] = number;
            amount += other.amount_of(member);
        }
        graph.add_node(amount);
        for (const std::uint32_t member : members) {
            for (const std::uint32_t next : other.successors_of(member)) {
                if (node_of[next] != number) graph.add_successor(node_of[next]);
            }
        }
    }

    CodeGraph graph;
    /// For each node of the other graph.
    std::vector<std::uint32_t> node_of;
};

/// Tarjan's algorithm, with a stack of its own.
Condensed condense(const CodeGraph& graph) {
    struct Frame {
        std::uint32_t node;
        std::uint32_t place;
        std::size_t next = 0;
    };
    Condensed made{{}, std::vector<std::uint32_t>(graph.size(), kUnseen)};
    // The earliest place in `open` that a node is known to reach.
    std::vector<std::uint32_t> lowest(graph.size(), kUnseen);
    std::vector<std::uint32_t> open;
    std::vector<Frame> frames;
    const auto enter = [&](std::uint32_t node) {
        lowest[node] = static_cast<std::uint32_t>(open.size());
        frames.push_back({node, lowest[node]});
        open.push_back(node);
    };
    const auto close = [&](std::uint32_t place) {
        made.add(graph, std::span(open).subspan(place));
        open.resize(place);
    };
    for (std::uint32_t root = 0; root < graph.size(); ++root) {
        if (lowest[root] == kUnseen) enter(root);
        while (!frames.empty()) {
            Frame& frame = frames.back();
            const std::span<const std::uint32_t> successors = graph.successors_of(frame.node);
            if (frame.next == successors.size()) {
                if (lowest[frame.node] == frame.place) close(frame.place);
                frames.pop_back();
            } else if (const std::uint32_t next = successors[frame.next]; lowest[next] == kUnseen) {
                enter(next);
            } else {
                if (made.node_of[next] == kUnseen)
                    lowest[frame.node] = std::min(lowest[frame.node], lowest[next]);
                ++frame.next;
            }
        }
    }
    return made;
}

/// What each node of a condensed graph reaches, as ranges of node numbers.
class ReachedRanges {
public:
    explicit ReachedRanges(const CodeGraph& graph) {
        for (std::uint32_t node = 0; node < graph.size(); ++node) {
            CodeAmount sum = sums_.back();
            sums_.push_back(sum += graph.amount_of(node));
            merged_ = {{node, node + 1}};
            const bool is_exact = merge(graph.successors_of(node));
            sets_.push_back({ranges_.size(), static_cast<std::uint32_t>(merged_.size()), is_exact});
            ranges_.insert(ranges_.end(), merged_.begin(), merged_.end());
        }
    }

    Reach behind(std::span<const std::uint32_t> nodes) {
        merged_.clear();
        Reach reach{{}, merge(nodes)};
        for (const auto& [first, end] : merged_) (reach += sums_[end]) -= sums_[first];
        return reach;
    }

private:
    using Range = std::pair<std::uint32_t, std::uint32_t>;
    struct Set {
        std::size_t first;
        std::uint32_t size;
        bool is_exact;
    };

    /// Adds the ranges of `nodes` to `merged_`. Returns whether that then holds no other node.
    bool merge(std::span<const std::uint32_t> nodes) {
        constexpr std::size_t kMostRanges = 16;
        bool is_exact = true;
        for (const std::uint32_t node : nodes) {
            const Set& set = sets_[node];
            std::ranges::copy(std::span(ranges_).subspan(set.first, set.size),
                              std::back_inserter(merged_));
            is_exact = is_exact && set.is_exact;
        }
        std::ranges::sort(merged_);
        close_gaps(0);
        if (merged_.size() <= kMostRanges) return is_exact;
        std::vector<std::uint32_t> gaps;
        for (std::size_t i = 1; i < merged_.size(); ++i)
            gaps.push_back(merged_[i].first - merged_[i - 1].second);
        std::ranges::nth_element(gaps, gaps.end() - kMostRanges);
        close_gaps(gaps.end()[-static_cast<std::ptrdiff_t>(kMostRanges)]);
        return false;
    }

    void close_gaps(std::uint32_t widest) {
        std::size_t kept = 0;
        for (const Range& range : merged_) {
            if (kept != 0 && range.first <= merged_[kept - 1].second + widest) {
                merged_[kept - 1].second = std::max(merged_[kept - 1].second, range.second);
            } else {
                merged_[kept++] = range;
            }
        }
        merged_.resize(kept);
    }

    /// The amount of all nodes below each number.
    std::vector<CodeAmount> sums_{CodeAmount{}};
    std::vector<Set> sets_;
    std::vector<Range> ranges_;
    std::vector<Range> merged_;
};

}  // namespace

CodeAmount& CodeAmount::operator+=(const CodeAmount& other) {
    return *this = {blocks + other.blocks, functions + other.functions, bytes + other.bytes};
}

CodeAmount& CodeAmount::operator-=(const CodeAmount& other) {
    return *this = {blocks - other.blocks, functions - other.functions, bytes - other.bytes};
}

void CodeGraph::add_node(CodeAmount amount) {
    amounts_.push_back(amount);
    first_successors_.push_back(static_cast<std::uint32_t>(successors_.size()));
}

std::span<const std::uint32_t> CodeGraph::successors_of(std::uint32_t node) const {
    const std::size_t end = node + 1 < size() ? first_successors_[node + 1] : successors_.size();
    return std::span(successors_).first(end).subspan(first_successors_[node]);
}

void CodeGraph::search(std::span<const std::uint32_t> starts, std::vector<std::uint32_t>& marks,
                       std::uint32_t mark, std::vector<std::uint32_t>& found) const {
    const auto visit = [&](std::span<const std::uint32_t> nodes) {
        for (const std::uint32_t node : nodes) {
            if (std::exchange(marks[node], mark) != mark) found.push_back(node);
        }
    };
    std::size_t next = found.size();
    for (visit(starts); next < found.size(); ++next) visit(successors_of(found[next]));
}

std::vector<Reach> measure_reach(const CodeGraph& graph,
                                 const std::vector<std::vector<std::uint32_t>>& starts,
                                 std::uint64_t work) {
    constexpr std::uint64_t kWorkForANode = 64;
    const Condensed condensed = condense(graph);
    const auto starts_of = [&](std::uint32_t question) {
        std::vector<std::uint32_t> nodes = starts[question];
        for (std::uint32_t& node : nodes) node = condensed.node_of[node];
        return nodes;
    };
    ReachedRanges ranges(condensed.graph);
    std::vector<Reach> reaches;
    std::vector<std::uint32_t> inexact;
    for (std::uint32_t question = 0; question < starts.size(); ++question) {
        reaches.push_back(ranges.behind(starts_of(question)));
        if (!reaches.back().is_exact) inexact.push_back(question);
    }

    std::ranges::stable_sort(inexact, std::greater(),
                             [&](std::uint32_t question) { return reaches[question].blocks; });
    work += kWorkForANode * graph.size();
    std::vector<std::uint32_t> marks(condensed.graph.size(), kUnseen);
    std::vector<std::uint32_t> found;
    for (const std::uint32_t question : inexact) {
        if (work == 0) break;
        throw_if_interrupted();
        found.clear();
        condensed.graph.search(starts_of(question), marks, question, found);
        reaches[question] = {};
        for (const std::uint32_t node : found) {
            reaches[question] += condensed.graph.amount_of(node);
            work -= std::min<std::uint64_t>(work, 1 + condensed.graph.successors_of(node).size());
        }
    }
    return reaches;
}

}  // namespace branchfuzz
