#include "engine/crash/thread_stacks.h"

#include <algorithm>
#include <ranges>

namespace branchfuzz {
namespace {

constexpr std::size_t kInnerFramesKept = 1024;
constexpr std::size_t kOuterFramesKept = 64;

Ending ending_of(const CallStack& stack) {
    const std::span<const CallStack::Frame> frames = stack.frames();
    const auto inner = frames.last(std::min(frames.size(), kInnerFramesKept));
    const auto outer = frames.first(std::min(frames.size() - inner.size(), kOuterFramesKept));
    Ending ending{.omitted = frames.size() - inner.size() - outer.size(),
                  .omitted_after = inner.size(),
                  .partial = stack.is_partial()};
    ending.stack.assign(inner.rbegin(), inner.rend());
    ending.stack.insert(ending.stack.end(), outer.rbegin(), outer.rend());
    return ending;
}

std::optional<Location> find_canary_call(CodeGuide& guide,
                                         std::span<const CallStack::Frame> frames) {
    // In a static program the C library's own calls are above it.
    constexpr std::size_t kDeepest = 12;
    for (const CallStack::Frame& frame : frames.last(std::min(frames.size(), kDeepest))) {
        if (frame.site.is_outside()) continue;
        if (frame.after_canary_check || guide.callee_of(frame) == "__stack_chk_fail")
            return frame.site;
    }
    return std::nullopt;
}

}  // namespace

std::vector<Location> ThreadState::call_sites() const {
    std::vector<Location> sites;
    for (const StackFrame& frame : std::span(ending.stack).first(ending.omitted_after)) {
        if (!frame.site.is_outside()) sites.push_back(frame.site);
    }
    return sites;
}

void ThreadStacks::on_branches(std::span<const Branch> branches) {
    has_branched_.insert(busy_thread_ = thread_);
    CallStack& stack = current();
    for (const Branch& branch : branches) {
        ++position_;
        stack.on_branch(branch);
        if (branch.to.is_outside() && branch.kind != BranchKind::ret) note_fork(stack);
    }
}

void ThreadStacks::on_event(const Event& event) {
    switch (event.kind) {
        case Event::Kind::thread:
            stack_of(event.number).first_throw().follow(current().first_throw());
            thread_ = event.number;
            break;
        case Event::Kind::gap: current().on_gap(); break;
        case Event::Kind::entered: {
            const auto parent = forks_.find(event.location);
            if (parent != forks_.end() && current().frames().empty())
                current().inherit(parent->second);
            current().on_entered(event.location, event.resumes);
            break;
        }
        case Event::Kind::signal: {
            // A handler that raises the signal again has not moved the crash.
            const auto signal = static_cast<int>(event.number);
            if (!current().is_handling(signal)) at_signal_[{signal, thread_}] = state_of(thread_);
            if (is_real_signal(signal)) current().on_signal(signal);
            break;
        }
    }
}

ThreadState ThreadStacks::state_of(std::uint32_t thread) {
    CallStack& stack = stack_of(thread);
    ThreadState thread_state{ending_of(stack),
                             stack.last_branch(),
                             stack.last_exit(),
                             stack.wild_return(),
                             find_canary_call(guide_, stack.frames()),
                             innermost_of(stack.frames()),
                             stack.decision(),
                             stack.first_throw().calls()};
    thread_state.ending.thread = thread;
    thread_state.ending.position = position_;
    return thread_state;
}

// A run's crash is its first; a thread that went on from the signal has not crashed.
ThreadState ThreadStacks::state_at_crash(int signal) {
    const ThreadState* best = nullptr;
    bool best_stopped = false;
    for (const auto& [key, candidate] : at_signal_) {
        // A source may not know whose signal it is, or when it came.
        const bool is_uncovered = key.second != 0 && !has_branched_.contains(key.second);
        if (key.first != signal || (candidate.ending.position == 0 && !is_uncovered)) continue;
        const bool stopped = stacks_.at(key.second).is_handling(signal);
        const bool earlier = best != nullptr && candidate.ending.position < best->ending.position;
        if (best == nullptr || (stopped == best_stopped ? earlier == stopped : stopped)) {
            best = &candidate;
            best_stopped = stopped;
        }
    }
    return best != nullptr ? *best : last_state();
}

Ending ThreadStacks::ending_at(int signal) const {
    Ending last;
    for (const auto& [key, state] : at_signal_) {
        if (key.first == signal && state.ending.position >= last.position) last = state.ending;
    }
    return last;
}

CallStack& ThreadStacks::stack_of(std::uint32_t thread) {
    return stacks_.try_emplace(thread, guide_, observer_).first->second;
}

/// A trace does not say whose child a process is, but a child starts where a call of fork returns.
void ThreadStacks::note_fork(const CallStack& stack) {
    constexpr std::array<std::string_view, 5> kForks{"fork", "vfork", "_Fork", "forkpty", "daemon"};
    const std::span<const CallStack::Frame> frames = stack.frames();
    if (frames.empty()) return;
    const std::uint32_t number = exits_.intern(frames.back().site);
    if (number == exit_forks_.size())
        exit_forks_.push_back(std::ranges::count(kForks, guide_.callee_of(frames.back())) != 0);
    if (!exit_forks_[number]) return;
    const auto call = std::ranges::find(frames.rbegin(), frames.rend(), StackFrame::Kind::call,
                                        &StackFrame::kind);
    if (call != frames.rend()) forks_[call->returns_to].assign(frames.begin(), frames.end());
}

}  // namespace branchfuzz
