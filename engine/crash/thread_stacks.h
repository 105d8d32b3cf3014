#pragma once

#include <map>
#include <set>

#include "engine/crash/call_stack.h"

namespace branchfuzz {

/// What a thread's history tells at one moment.
struct ThreadState {
    /// The sites of the active calls and tail calls that are kept, the innermost first.
    [[nodiscard]] std::vector<Location> call_sites() const;

    Ending ending;
    /// As CallStack has them.
    Branch last_branch;
    Location last_exit;
    std::optional<Location> wild_return;
    /// The active call by which the stack protector reports an overwritten canary.
    std::optional<Location> canary_call;
    InnerCalls calls{};
    Edge decision{};
    /// As FirstThrow has them.
    InnerCalls thrown_from{};
};

/// Follows the call stacks of all of a run's threads and processes.
class ThreadStacks final : public BranchSink {
public:
    explicit ThreadStacks(CodeGuide& guide, CallStack::Observer* observer = nullptr)
        : guide_(guide), observer_(observer) {}

    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;

    [[nodiscard]] std::uint32_t thread() const { return thread_; }
    /// How many branches it has been told, with the one that it is at.
    [[nodiscard]] std::uint64_t position() const { return position_; }
    [[nodiscard]] ThreadState state_of(std::uint32_t thread);
    /// That of the thread that took the last branch.
    [[nodiscard]] ThreadState last_state() { return state_of(busy_thread_); }
    /// Where `signal` ended the run, or `last_state()` if the trace does not show the signal.
    [[nodiscard]] ThreadState state_at_crash(int signal);

    /// Where `signal` was last taken; with no stack if it never was.
    [[nodiscard]] Ending ending_at(int signal) const;

private:
    CallStack& stack_of(std::uint32_t thread);
    CallStack& current() { return stack_of(thread_); }
    void note_fork(const CallStack& stack);

    CodeGuide& guide_;
    CallStack::Observer* observer_;
    std::uint32_t thread_ = 0;
    std::uint32_t busy_thread_ = 0;
    std::set<std::uint32_t> has_branched_;
    std::uint64_t position_ = 0;
    std::map<std::uint32_t, CallStack> stacks_;
    /// By signal and thread, where it was last taken.
    std::map<std::pair<int, std::uint32_t>, ThreadState> at_signal_;
    /// The sites of calls that left covered code, and which of them fork.
    DenseIndex<Location> exits_;
    std::vector<bool> exit_forks_;
    /// By its return address, the stack at the last such call.
    std::map<Location, std::vector<CallStack::Frame>> forks_;
};

}  // namespace branchfuzz
