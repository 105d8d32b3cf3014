#include "engine/coverage/uncovered_graph.h"

#include <algorithm>

#include "engine/coverage/parallel.h"

namespace branchfuzz {
namespace {

/// The blocks of all modules in one numbering. Only those that never ran have successors, or are
/// any.
class UncoveredGraph {
public:
    explicit UncoveredGraph(const ProgramCoverage& coverage) : coverage_(coverage) {
        std::uint32_t count = 0;
        for (const ModuleCoverage& module : coverage.modules) {
            first_nodes_.push_back(count);
            count += module.hits.size();
        }
        nodes_.reserve(count + 1);
        for (const ModuleCoverage& module : coverage.modules) add(module);
        nodes_.push_back({static_cast<std::uint32_t>(successors_.size())});
    }

    [[nodiscard]] std::size_t size() const { return nodes_.size() - 1; }

    /// kNone unless a block that never ran holds `location`.
    [[nodiscard]] std::uint32_t node_at(Location location) const {
        if (location.is_outside()) return kNone;
        const std::size_t position = coverage_.code.position_of(location.module);
        const ModuleCoverage& module = coverage_.modules[position];
        const std::uint32_t block = block_holding(module.code->map.blocks, location.offset);
        return block != kNone && module.hits[block] == 0 ? first_nodes_[position] + block : kNone;
    }

    /// `marks` has an entry for each node, and none is `mark` yet.
    Uncovered search(const std::vector<Location>& starts, std::vector<std::uint32_t>& marks,
                     std::uint32_t mark) const {
        std::vector<std::uint32_t> pending;
        const auto visit = [&](std::uint32_t node) {
            if (node != kNone && std::exchange(marks[node], mark) != mark) pending.push_back(node);
        };
        for (const Location start : starts) visit(node_at(start));
        Uncovered found;
        while (!pending.empty()) {
            const std::uint32_t index = pending.back();
            pending.pop_back();
            const Node node = nodes_[index];
            found.blocks += node.bytes != 0 ? 1 : 0;
            found.functions += node.starts_function ? 1 : 0;
            found.bytes += node.bytes;
            for (std::uint32_t i = node.first_successor; i < nodes_[index + 1].first_successor; ++i)
                visit(successors_[i]);
        }
        return found;
    }

private:
    struct Node {
        std::uint32_t first_successor = 0;
        /// 0 if the block is in no total.
        std::uint32_t bytes : 31 = 0;
        bool starts_function : 1 = false;
    };

    void add(const ModuleCoverage& module) {
        const CodeMap& map = module.code->map;
        const auto first = static_cast<std::uint32_t>(nodes_.size());
        const auto link = [&](std::uint32_t block) {
            if (block != kNone && module.hits[block] == 0) successors_.push_back(first + block);
        };
        for (std::uint32_t index = 0; index < map.blocks.size(); ++index) {
            const CodeBlock& block = map.blocks[index];
            nodes_.push_back(
                {static_cast<std::uint32_t>(successors_.size()),
                 block.is_counted ? block.size() : 0,
                 block.is_counted && map.functions[block.function].first_block == index});
            if (module.hits[index] != 0) continue;
            link(block.next);
            link(block.target);
            if (const auto cases = map.cases.find(index); cases != map.cases.end())
                std::ranges::for_each(cases->second, link);
            if (block.target != kNone) continue;
            const std::uint32_t imported =
                node_at(coverage_.code.target_of(*module.code, index).value_or(Location{}));
            if (imported != kNone) successors_.push_back(imported);
        }
    }

    const ProgramCoverage& coverage_;
    std::vector<std::uint32_t> first_nodes_;
    /// And one more, where the last one's successors end.
    std::vector<Node> nodes_;
    std::vector<std::uint32_t> successors_;
};

}  // namespace

std::vector<Uncovered> measure_uncovered(const ProgramCoverage& coverage,
                                         const std::vector<std::vector<Location>>& starts) {
    constexpr std::size_t kBatch = 256;
    const UncoveredGraph graph(coverage);
    std::vector<Uncovered> found(starts.size());
    for_each_index((starts.size() + kBatch - 1) / kBatch, [&](std::size_t batch) {
        std::vector<std::uint32_t> marks(graph.size(), kNone);
        for (std::size_t i = batch * kBatch; i < std::min(starts.size(), (batch + 1) * kBatch); ++i)
            found[i] = graph.search(starts[i], marks, static_cast<std::uint32_t>(i));
    });
    return found;
}

}  // namespace branchfuzz
