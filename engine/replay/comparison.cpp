#include "engine/crash/thread_stacks.h"
#include "engine/replay/labels.h"
#include "engine/replay/stack_listing.h"

namespace branchfuzz {
namespace {

/// A run's threads and edges, each in the order of its first appearance.
struct EdgeSurvey final : BranchSink {
    explicit EdgeSurvey(const StoredTrace& trace) { trace.play(*this); }

    void on_branches(std::span<const Branch> branches) override {
        threads.intern(thread);
        for (const Branch& branch : branches) {
            if (!branch.is_edge()) continue;
            const std::uint32_t number = edges.intern({branch.from, branch.to});
            if (number == taken.size()) taken.emplace_back(branch.kind, 0);
            ++taken[number].second;
        }
    }
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) thread = event.number;
    }

    std::uint32_t thread = 0;
    DenseIndex<std::uint32_t> threads;
    DenseIndex<Edge> edges;
    std::vector<std::pair<BranchKind, std::uint64_t>> taken;
};

/// Gives one thread's branches one at a time.
class Cursor final : BranchSink {
public:
    struct Step {
        Branch branch;
        std::uint64_t position = 0;
    };

    Cursor(const StoredTrace& trace, std::uint32_t thread) : trace_(trace), wanted_(thread) {}

    std::optional<Step> next() {
        while (given_ == steps_.size() && position_ < trace_.branches()) {
            steps_.clear();
            given_ = 0;
            trace_.play(*this, position_, position_ + kMostStepsInPiece);
        }
        return given_ < steps_.size() ? std::optional(steps_[given_++]) : std::nullopt;
    }

private:
    void on_branches(std::span<const Branch> branches) override {
        for (const Branch& branch : branches) {
            if (current_ == wanted_) steps_.push_back({branch, position_});
            ++position_;
        }
    }
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) current_ = event.number;
    }

    const StoredTrace& trace_;
    std::uint32_t wanted_;
    std::uint32_t current_ = 0;
    std::uint64_t position_ = 0;
    std::vector<Step> steps_;
    std::size_t given_ = 0;
};

struct Parting {
    std::uint32_t thread = 0;
    std::uint64_t shared = 0;
    /// Each is missing if its thread has ended there.
    std::optional<Cursor::Step> own;
    std::optional<Cursor::Step> good;
};

std::size_t threads_compared(const EdgeSurvey& own, const EdgeSurvey& good) {
    constexpr std::size_t kMostThreads = 64;
    return std::min({own.threads.size(), good.threads.size(), kMostThreads});
}

/// Threads take turns as they please, so each is compared with the one that began in its place. One
/// that the crash has only cut short has not parted.
std::optional<Parting> find_parting(const CrashRecord& record, const EdgeSurvey& own_survey,
                                    const CrashRecord& good, const EdgeSurvey& good_survey) {
    std::optional<Parting> first;
    const auto position_of = [&](const Parting& parting) {
        return parting.own ? parting.own->position : record.ending.position;
    };
    for (std::size_t i = 0; i < threads_compared(own_survey, good_survey); ++i) {
        Parting parting{own_survey.threads.keys()[i]};
        Cursor ours(record.trace, parting.thread);
        Cursor theirs(good.trace, good_survey.threads.keys()[i]);
        for (;; ++parting.shared) {
            parting.own = ours.next();
            parting.good = theirs.next();
            if (!parting.own || !parting.good || parting.own->branch != parting.good->branch) break;
        }
        const bool parts = parting.own || (parting.good && parting.thread == record.ending.thread);
        if (parts && (!first || position_of(parting) < position_of(*first))) first = parting;
    }
    return first;
}

std::string step_text(CodeGuide& guide, const std::optional<Cursor::Step>& step) {
    if (!step) return "ends";
    return fmt::format("{} {} to {}", guide.modules().describe(step->branch.from),
                       kind_name(step->branch.kind), place_text(guide, step->branch.to));
}

void write_parting(const Replay& replay, const Parting& parting, Output& out) {
    out.print("\nThe runs part after {} of thread {}:\n",
              count_of(parting.shared, "branch", "branches"), parting.thread);
    out.print("  this run  {}\n", step_text(replay.guide, parting.own));
    out.print("  good run  {}\n", step_text(replay.guide, parting.good));
    if (!parting.own) return;
    ThreadStacks stacks(replay.guide);
    replay.record.trace.play(stacks, 0, parting.own->position);

    out.write("\nCall stack there:\n");
    write_stack(replay.guide, stacks.state_of(parting.thread).ending,
                place_text(replay.guide, parting.own->branch.from), out);
}

void write_own_edges(CodeGuide& guide, const EdgeSurvey& own, const EdgeSurvey& good, Output& out) {
    std::vector<std::size_t> only_own;
    for (std::size_t i = 0; i < own.edges.size(); ++i) {
        if (!good.edges.contains(own.edges.keys()[i])) only_own.push_back(i);
    }
    if (only_own.empty()) {
        out.write("\nThe good run takes every edge that this one takes.\n");
        return;
    }
    out.print("\n{} only this run takes, in order, with counts:\n",
              count_of(only_own.size(), "edge that", "edges that"));
    for (const std::size_t i : only_own) {
        const Edge edge = own.edges.keys()[i];
        const std::string name = name_text(guide, edge.from);
        out.print("  {} {} {} {}{}{}\n", guide.modules().describe(edge.from),
                  guide.modules().describe(edge.to), kind_name(own.taken[i].first),
                  own.taken[i].second, name.empty() ? "" : "  ", name);
    }
}

}  // namespace

void write_comparison(const Replay& replay, const CrashRecord& good, Output& out) {
    out.print("{}\n", verdict_line(replay.guide, replay.record));
    const EdgeSurvey own_survey(replay.record.trace);
    const EdgeSurvey good_survey(good.trace);
    if (const auto parting = find_parting(replay.record, own_survey, good, good_survey)) {
        write_parting(replay, *parting, out);
    } else {
        const std::size_t compared = threads_compared(own_survey, good_survey);
        if (compared >= own_survey.threads.size()) {
            out.write("\nThe runs do not part: they take the same branches in the same order.\n");
        } else {
            out.print("\nThe runs do not part in the first {} of this one's {} threads.\n",
                      compared, own_survey.threads.size());
        }
    }
    write_own_edges(replay.guide, own_survey, good_survey, out);
}

}  // namespace branchfuzz
