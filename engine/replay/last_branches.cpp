#include "engine/replay/last_branches.h"

#include "engine/crash/instruction_walker.h"
#include "engine/replay/labels.h"
#include "engine/replay/loop_folding.h"
#include "engine/replay/stopwatch.h"

namespace branchfuzz {
namespace {

constexpr std::uint64_t kBranchesLookedAt = 1 << 18;
constexpr std::uint64_t kMostBranchesShown = 1 << 21;
constexpr std::size_t kLinesShown = 12;

/// The lines of a stretch of the trace, each as a number that stands for its text.
class Lines final : public BranchSink {
public:
    explicit Lines(const Replay& replay)
        : guide_(replay.guide), walker_(replay.guide, replay.record) {}

    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) {
            add({branch.from, branch.to, static_cast<std::uint32_t>(branch.kind)});
            if (!clocks_.empty()) instructions_ += walker_.on_branch(branch).instructions.size();
        }
    }

    void on_event(const Event& event) override {
        instructions_ += walker_.on_event(event).instructions.size();
        const bool is_first_thread = event.kind == Event::Kind::thread && items_.empty();
        if (event.kind != Event::Kind::entered && !is_first_thread)
            add({{}, {}, static_cast<std::uint32_t>(event.kind), event.number});
    }

    void on_clock(const Clock& clock) override { clocks_[items_.size()] = {clock, instructions_}; }

    [[nodiscard]] std::span<const std::uint32_t> items() const { return items_; }

    /// `width` is that of the column of locations.
    [[nodiscard]] std::string text_of(std::size_t index, std::size_t width) const {
        const TraceStep& step = steps_.keys()[items_[index]];
        if (step.from.is_outside())
            return event_text({static_cast<Event::Kind>(step.code), {}, step.number});
        const auto kind = static_cast<BranchKind>(step.code);
        const ModuleSet& modules = guide_.modules();
        std::string text = fmt::format("{:<{}} {:<13} {:<{}}", modules.describe(step.from), width,
                                       kind_name(kind), modules.describe(step.to), width);
        for (const std::string& remark : {time_at(index), remark_on(step, kind)}) {
            if (!remark.empty()) text += "  " + remark;
        }
        return text.substr(0, text.find_last_not_of(' ') + 1);
    }

    [[nodiscard]] std::size_t width_of(std::size_t index) const {
        const TraceStep& step = steps_.keys()[items_[index]];
        return std::max(guide_.modules().describe(step.from).size(),
                        guide_.modules().describe(step.to).size());
    }

    /// From the first reading of the clock to the last.
    [[nodiscard]] std::string time_taken() const {
        if (clocks_.size() < 2) return {};
        const Reading& first = clocks_.begin()->second;
        const Reading& last = clocks_.rbegin()->second;
        return span_text(first.clock, last.clock, last.instructions - first.instructions);
    }

private:
    struct Reading {
        Clock clock;
        std::uint64_t instructions = 0;
    };

    /// An event has no `from`.
    void add(const TraceStep& step) { items_.push_back(steps_.intern(step)); }

    [[nodiscard]] std::string time_at(std::size_t index) const {
        const auto after = clocks_.upper_bound(index);
        return after != clocks_.begin() ? time_text(std::prev(after)->second.clock) : "";
    }

    [[nodiscard]] std::string remark_on(const TraceStep& step, BranchKind kind) const {
        const std::string here = name_text(guide_, step.from);
        const bool is_call = kind == BranchKind::call || kind == BranchKind::indirect_call ||
                             (kind != BranchKind::ret && guide_.facts_of(step.to).starts_function);
        const std::string callee = is_call ? callee_name(guide_, step.from, step.to) : "";
        return callee.empty() ? here
                              : fmt::format("{}{}-> {}", here, here.empty() ? "" : " ", callee);
    }

    CodeGuide& guide_;
    InstructionWalker walker_;
    DenseIndex<TraceStep> steps_;
    std::vector<std::uint32_t> items_;
    std::uint64_t instructions_ = 0;
    /// By the index of the first item that each holds for.
    std::map<std::size_t, Reading> clocks_;
};

}  // namespace

void write_last_branches(const Replay& replay, Output& out) {
    const std::uint64_t end = replay.record.ending.position;
    const std::uint64_t count =
        std::min({end, replay.last.value_or(kBranchesLookedAt), kMostBranchesShown});
    Lines lines(replay);
    replay.play(lines, end - count, end);
    std::vector<FoldedLine> folded = fold_loops(lines.items());
    if (!replay.last) {
        // What comes before such a loop is the end of an earlier round.
        const auto cut = std::ranges::find(folded, true, &FoldedLine::may_start_earlier);
        if (count < end && cut != folded.end()) folded.erase(folded.begin(), cut);
        folded = last_lines(folded, kLinesShown);
    }
    if (folded.empty()) return;

    out.print("\nLast {}, oldest first:\n",
              replay.last ? count_of(count, "branch", "branches") : "branches");
    std::size_t width = 0;
    for (const FoldedLine& line : folded) width = std::max(width, lines.width_of(line.index));
    for (const FoldedLine& line : folded) {
        if (line.is_heading()) {
            out.write(heading_of(line, count < end));
        } else {
            out.print("{}{}\n", indent_of(line), lines.text_of(line.index, width));
        }
    }
    if (const std::string time = lines.time_taken(); !time.empty())
        out.print("The last {} took an estimated {}.\n", count_of(count, "branch", "branches"),
                  time);
}

}  // namespace branchfuzz
