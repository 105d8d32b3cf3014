#include "engine/replay/loop_folding.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kLongestBody = 128;
constexpr int kDeepestNesting = 4;

/// An item, or a loop. Ids of loops follow all that items can have.
using Id = std::uint64_t;
constexpr Id kFirstLoop = Id{1} << 32;

class Folder {
public:
    /// One level of folding. It works from the end, so that the last round is a whole one.
    std::vector<Id> fold(std::span<const Id> ids) {
        std::vector<Id> folded;
        while (!ids.empty()) {
            const auto [period, rounds] = repeat_at_end(ids);
            folded.push_back(rounds == 1 ? ids.back() : intern(ids.last(period), rounds));
            ids = ids.first(ids.size() - (period * rounds));
        }
        std::ranges::reverse(folded);
        return folded;
    }

    /// `index` is that of the first item that `id` stands for, and is moved past the last.
    void list(Id id, std::uint32_t depth, std::size_t& index,
              std::vector<FoldedLine>& lines) const {
        if (id < kFirstLoop) {
            lines.push_back({depth, index++});
            return;
        }
        const Loop& loop = loops_[id - kFirstLoop];
        lines.push_back({depth, index, loop.rounds, depth == 0 && index < loop.items_in_round});
        index += (loop.rounds - 1) * loop.items_in_round;
        for (const Id each : loop.body) list(each, depth + 1, index, lines);
    }

private:
    struct Loop {
        auto operator<=>(const Loop&) const = default;

        std::vector<Id> body;
        std::size_t rounds = 0;
        std::size_t items_in_round = 0;
    };

    /// The shortest period that saves lines, and how often it repeats; else one item, once.
    static std::pair<std::size_t, std::size_t> repeat_at_end(std::span<const Id> ids) {
        for (std::size_t period = 1; period <= std::min(kLongestBody, ids.size() / 2); ++period) {
            const auto earlier = ids.rbegin() + static_cast<std::ptrdiff_t>(period);
            const std::size_t same =
                std::mismatch(earlier, ids.rend(), ids.rbegin()).first - earlier;
            if (same >= std::max<std::size_t>(period, 2)) return {period, (same / period) + 1};
        }
        return {1, 1};
    }

    Id intern(std::span<const Id> body, std::size_t rounds) {
        Loop loop{fold(body), rounds};
        for (const Id id : loop.body) {
            const Loop* inner = id < kFirstLoop ? nullptr : &loops_[id - kFirstLoop];
            loop.items_in_round += inner != nullptr ? inner->rounds * inner->items_in_round : 1;
        }
        const auto [entry, is_new] = ids_.try_emplace(loop, kFirstLoop + loops_.size());
        if (is_new) loops_.push_back(std::move(loop));
        return entry->second;
    }

    std::vector<Loop> loops_;
    std::map<Loop, Id> ids_;
};

}  // namespace

std::vector<FoldedLine> fold_loops(std::span<const std::uint32_t> items) {
    Folder folder;
    std::vector<Id> ids(items.begin(), items.end());
    for (int level = 0; level < kDeepestNesting; ++level) {
        const std::size_t before = ids.size();
        ids = folder.fold(ids);
        if (ids.size() == before) break;
    }
    std::vector<FoldedLine> lines;
    std::size_t index = 0;
    for (const Id id : ids) folder.list(id, 0, index, lines);
    return lines;
}

std::vector<FoldedLine> last_lines(std::span<const FoldedLine> lines, std::size_t count) {
    const std::span<const FoldedLine> tail = lines.last(std::min(count, lines.size()));
    std::vector<FoldedLine> kept(tail.begin(), tail.end());
    for (std::size_t at = lines.size() - tail.size(); at > 0 && !kept.empty(); --at) {
        if (lines[at - 1].depth < kept.front().depth) kept.insert(kept.begin(), lines[at - 1]);
    }
    return kept;
}

std::string indent_of(const FoldedLine& line) {
    return std::string(2 * (line.depth + 1), ' ');
}

std::string heading_of(const FoldedLine& line, bool more_before) {
    return fmt::format("{}{}{} times:\n", indent_of(line),
                       line.may_start_earlier && more_before ? "at least " : "",
                       with_commas(line.rounds));
}

}  // namespace branchfuzz
