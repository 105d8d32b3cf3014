#include "engine/function/share_counter.h"

#include <algorithm>

namespace branchfuzz {

ShareCounter::ShareCounter(CodeGuide& guide, std::span<const Location> functions) : guide_(guide) {
    for (const Location function : functions) functions_.intern(function);
}

ShareCounter::ThreadCalls& ShareCounter::current() {
    return threads_.try_emplace(thread_, ThreadCalls{CallStack(guide_)}).first->second;
}

void ShareCounter::on_branches(std::span<const Branch> branches) {
    ThreadCalls& calls = current();
    for (const Branch& branch : branches) {
        if (branch.is_edge()) {
            const std::uint32_t edge = edges_.intern({branch.from, branch.to});
            above_.resize(edges_.keys().size());
            above_[edge] |= calls.active;
        }
        calls.stack.on_branch(branch);
        if (branch.kind != BranchKind::taken && branch.kind != BranchKind::not_taken)
            note_arrival(calls, branch.to);
    }
}

void ShareCounter::on_event(const Event& event) {
    if (event.kind == Event::Kind::thread) thread_ = event.number;
    if (event.kind != Event::Kind::entered) return;
    current().stack.on_entered(event.location, event.resumes);
    note_arrival(current(), event.location);
}

void ShareCounter::note_arrival(ThreadCalls& calls, Location place) {
    const std::size_t depth = calls.stack.frames().size();
    for (; !calls.depths.empty() && calls.depths.back().second > depth; calls.depths.pop_back())
        calls.active.reset(calls.depths.back().first);
    if (!functions_.contains(place)) return;
    const std::size_t index = functions_.intern(place);
    if (!calls.active[index]) calls.depths.emplace_back(index, depth);
    calls.active.set(index);
}

double ShareCounter::share_of(std::size_t index) const {
    const auto below =
        std::ranges::count_if(above_, [&](const Functions& each) { return each[index]; });
    return static_cast<double>(below) /
           static_cast<double>(std::max<std::size_t>(above_.size(), 1));
}

}  // namespace branchfuzz
