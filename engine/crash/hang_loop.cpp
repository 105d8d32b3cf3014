#include "engine/crash/hang_loop.h"

#include <algorithm>
#include <variant>

#include "engine/crash/call_stack.h"
#include "engine/crash/instruction.h"

namespace branchfuzz {
namespace {

constexpr std::uint64_t kBranchesLookedAt = 1 << 19;

/// One thread's branches, and the locations at which it entered covered code.
struct Steps final : BranchSink {
    using Step = std::variant<Branch, Location>;

    explicit Steps(std::uint32_t thread) : wanted(thread) {}

    void on_branches(std::span<const Branch> branches) override {
        if (current == wanted) steps.insert(steps.end(), branches.begin(), branches.end());
    }
    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) current = event.number;
        if (event.kind == Event::Kind::entered && current == wanted)
            steps.emplace_back(event.location);
    }

    std::uint32_t wanted;
    std::uint32_t current = 0;
    std::vector<Step> steps;
};

/// A loop with no decision in it leaves no trace, but can be read from the code.
std::vector<Location> loop_without_exit(CodeGuide& guide, Location start) {
    constexpr std::size_t kMostJumps = 64;
    std::set<std::uint32_t> seen;
    while (!start.is_outside() && seen.size() < kMostJumps) {
        const std::vector<Instruction> code = straight_code(guide.image_of(start), start.offset);
        if (code.empty()) break;
        const Instruction& last = code.back();
        if (last.flow != Flow::jump) break;
        start = start.with_offset(last.target);
        if (!seen.insert(last.offset).second) return {start, start.with_offset(last.offset)};
    }
    return {};
}

/// The widest branch that goes back more than once, in the outermost function that `steps` reach.
std::vector<Location> outermost_loop(CodeGuide& guide, std::span<const Steps::Step> steps) {
    CallStack stack(guide);
    stack.on_gap();
    std::map<Edge, std::uint64_t> rounds;
    for (const Steps::Step& step : steps) {
        if (const Location* entry = std::get_if<Location>(&step)) {
            stack.on_entered(*entry);
            continue;
        }
        const auto& branch = std::get<Branch>(step);
        const bool outermost = stack.frames().empty();
        stack.on_branch(branch);
        if (!outermost || !stack.frames().empty()) continue;
        if (branch.kind == BranchKind::ret) {
            rounds.clear();
        } else if (branch.to.module == branch.from.module && branch.to <= branch.from) {
            ++rounds[{branch.from, branch.to}];
        }
    }
    std::erase_if(rounds, [](const auto& entry) { return entry.second < 2; });
    const auto widest = std::ranges::max_element(rounds, {}, [](const auto& entry) {
        return entry.first.from.offset - entry.first.to.offset;
    });
    if (widest == rounds.end()) return {};
    return {widest->first.to, widest->first.from};
}

}  // namespace

std::vector<Location> find_hang_loop(CodeGuide& guide, const StoredTrace& trace,
                                     const Ending& ending) {
    Steps last(ending.thread);
    trace.play(last, ending.position - std::min(ending.position, kBranchesLookedAt),
               ending.position);
    if (last.steps.empty()) return {};
    const Branch* branch = std::get_if<Branch>(&last.steps.back());
    const Location end = branch != nullptr ? branch->to : std::get<Location>(last.steps.back());
    if (std::vector<Location> loop = loop_without_exit(guide, end); !loop.empty()) return loop;

    // Loops that ended before the thread first got to where it is now are not the one.
    const auto is_own_branch = [&](const Steps::Step& step) {
        const Branch* each = std::get_if<Branch>(&step);
        return each != nullptr && !guide.facts_of(each->from).is_stub;
    };
    const auto latest = std::ranges::find_if(last.steps.rbegin(), last.steps.rend(), is_own_branch);
    if (latest == last.steps.rend()) return {};
    return outermost_loop(guide, {std::ranges::find(last.steps, *latest), last.steps.end()});
}

}  // namespace branchfuzz
