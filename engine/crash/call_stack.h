#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/crash/first_throw.h"

namespace branchfuzz {

/// One thread's active covered calls, rebuilt from its branches. It owes nothing to the stack in
/// memory, which a bug may have overwritten.
class CallStack {
public:
    using Frame = ActiveCall;

    /// Hears of each frame as it comes and goes. `depth` counts the frames below it.
    class Observer {
    public:
        virtual ~Observer() = default;
        virtual void on_push(const Frame& frame, std::size_t depth) = 0;
        virtual void on_pop() {}
    };

    explicit CallStack(CodeGuide& guide, Observer* observer = nullptr)
        : guide_(&guide), observer_(observer) {}

    void on_branch(const Branch& branch);
    /// Execution has come to covered code, from uncovered code or from the kernel.
    void on_entered(Location location, bool resumes = false);
    void on_signal(int signal) { pending_signal_ = signal; }
    /// Trace is missing, so nothing is known of the calls that are active.
    void on_gap();
    /// Starts a forked child with the calls of its parent.
    void inherit(std::span<const Frame> frames);

    /// The outermost first.
    [[nodiscard]] std::span<const Frame> frames() const { return frames_; }
    [[nodiscard]] bool is_partial() const { return partial_; }
    [[nodiscard]] const Branch& last_branch() const { return last_branch_; }
    /// As a frame has it, for the innermost function.
    [[nodiscard]] Edge decision() const { return decision_; }
    FirstThrow& first_throw() { return first_throw_; }
    /// The branch by which the thread last left covered code, or the call if that was a stub's.
    [[nodiscard]] Location last_exit() const { return last_exit_; }
    /// A recent return that went where no call had come from.
    [[nodiscard]] std::optional<Location> wild_return() const;
    /// Whether the thread has taken `signal`, and the interrupted code has not resumed.
    [[nodiscard]] bool is_handling(int signal) const;

private:
    void on_call(const Branch& branch);
    void on_jump(const Branch& branch, bool in_stub);
    void on_return(const Branch& branch);
    void on_wild_return(const Branch& branch);
    void on_entered_from_outside(Location location);

    [[nodiscard]] std::size_t depth_without_tail_calls() const;
    void push(const Frame& frame);
    void push_without_return(const Frame& frame);
    void pop_to(std::size_t depth);
    bool leave_handler();
    bool return_to(Location location, bool may_unwind);
    CodeGuide::ExceptionRole role_of(const Frame& frame);
    bool unwind_into(Location location);

    CodeGuide* guide_;
    Observer* observer_;
    std::vector<Frame> frames_;
    bool partial_ = false;
    Branch last_branch_;
    Location last_exit_;
    Edge decision_;
    FirstThrow first_throw_;
    std::uint64_t branches_ = 0;
    /// Every address that a call has left to return to. Coroutines return to them out of order.
    DenseIndex<Location> return_addresses_;
    Location wild_return_;
    std::uint64_t wild_return_at_ = 0;
    bool outside_ = true;
    bool in_stub_ = false;
    /// The signal whose handler has returned, perhaps to a library that will return in its turn.
    int returned_signal_ = 0;
    int pending_signal_ = 0;
};

}  // namespace branchfuzz
