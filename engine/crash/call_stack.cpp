#include "engine/crash/call_stack.h"

#include <algorithm>
#include <utility>

#include "engine/crash/instruction.h"

namespace branchfuzz {
namespace {

using FrameKind = StackFrame::Kind;

/// How many branches a program may run on after a wild return, for that to be the crash's cause.
constexpr std::uint64_t kRecent = 2000;
constexpr std::size_t kDeepestSearch = 64;
/// Four times the calls that fill a stack of the usual 8 MiB.
constexpr std::size_t kMostFrames = 1 << 21;

}  // namespace

void CallStack::on_branch(const Branch& branch) {
    ++branches_;
    outside_ = branch.to.is_outside();
    const bool in_stub = std::exchange(in_stub_, false);
    if (outside_) last_exit_ = in_stub && !frames_.empty() ? frames_.back().site : branch.from;
    switch (branch.kind) {
        case BranchKind::call:
        case BranchKind::indirect_call: on_call(branch); break;
        case BranchKind::jump:
        case BranchKind::indirect_jump: on_jump(branch, in_stub); break;
        case BranchKind::ret: on_return(branch); break;
        default: decision_ = {branch.from, branch.to}; break;
    }
    last_branch_ = branch;
}

void CallStack::on_call(const Branch& branch) {
    const Location next = branch.from.with_offset(branch.from.offset + branch.length);
    return_addresses_.intern(next);
    const bool after_check =
        last_branch_.to == branch.from && guide_->facts_of(last_branch_.from).checks_canary;
    push({{FrameKind::call, branch.from, branch.to}, next, after_check});
    in_stub_ = guide_->facts_of(branch.to).is_stub;
}

void CallStack::on_jump(const Branch& branch, bool in_stub) {
    const CodeGuide::Facts target = guide_->facts_of(branch.to);
    const bool indirect = branch.kind == BranchKind::indirect_jump;
    if (in_stub) {
        // A stub that is not bound yet jumps about in its table before it leaves.
        const bool arrived = indirect && target.starts_function;
        if (arrived && !frames_.empty()) frames_.back().callee = branch.to;
        in_stub_ = !outside_ && (!arrived || target.is_stub);
        return;
    }
    if (indirect && !outside_ && !target.starts_function) decision_ = {branch.from, branch.to};
    if (!outside_ && guide_->facts_of(branch.from).function == target.function) return;
    if (outside_ || target.starts_function) {
        push_without_return({{FrameKind::tail_call, branch.from, branch.to}});
        in_stub_ = target.is_stub;
    } else if (!frames_.empty() && frames_.back().kind == FrameKind::tail_call &&
               guide_->facts_of(frames_.back().site).function == target.function) {
        // That was no call, but a jump to a cold part of the function.
        pop_to(frames_.size() - 1);
    } else if (indirect) {
        unwind_into(branch.to);
    }
}

void CallStack::on_return(const Branch& branch) {
    if (!outside_ && return_to(branch.to, false)) return;
    if (leave_handler()) return;
    const std::size_t depth = depth_without_tail_calls();
    if (depth == 0) {
        partial_ = true;
        pop_to(0);
    } else if (outside_ && frames_[depth - 1].kind == FrameKind::entry) {
        pop_to(depth - 1);
    } else if (outside_ || !return_addresses_.contains(branch.to)) {
        on_wild_return(branch);
    }
}

void CallStack::on_wild_return(const Branch& branch) {
    // A retpoline is a call to a few instructions that return to somewhere else.
    constexpr std::uint32_t kLongestRetpoline = 8;
    // After a gap, what looked like an entry may have been a return to a call that is not known.
    const bool is_trusted = !partial_ || frames_.front().kind != FrameKind::entry;
    const Frame& top = frames_.back();
    const CodeGuide::Facts target = guide_->facts_of(branch.to);
    if (top.kind == FrameKind::call && branch.from.module == top.callee.module &&
        branch.from.offset - top.callee.offset <= kLongestRetpoline &&
        !guide_->facts_of(top.callee).starts_function) {
        pop_to(frames_.size() - 1);
        in_stub_ = target.is_stub;
    } else if (last_branch_.to.module == branch.from.module &&
               returns_to_pushed_address(guide_->image_of(branch.from), last_branch_.to.offset)) {
        on_jump({branch.from, branch.to, BranchKind::indirect_jump}, false);
    } else if (!wild_return() && is_trusted) {
        wild_return_ = branch.from;
        wild_return_at_ = branches_;
    }
}

void CallStack::on_entered(Location location, bool resumes) {
    const int signal = std::exchange(pending_signal_, 0);
    const bool from_outside = std::exchange(outside_, false);
    returned_signal_ = 0;
    const CodeGuide::Facts facts = guide_->facts_of(location);
    // Otherwise the handler was not covered, and has returned.
    const bool may_be_handler = facts.starts_function || (facts.function == location &&
                                                          !return_addresses_.contains(location));
    if (signal != 0 && may_be_handler && !resumes) {
        push({{FrameKind::signal, {}, location, signal}, {}, false, from_outside});
    } else if (from_outside) {
        on_entered_from_outside(location);
    }
}

void CallStack::on_entered_from_outside(Location location) {
    const CodeGuide::Facts facts = guide_->facts_of(location);
    if (!facts.starts_function) {
        // A handler that ends in a jump to a library is not seen to return.
        if (leave_handler()) {
            returned_signal_ = 0;
            if (!std::exchange(outside_, false)) return;
        }
        if (return_to(location, true) || unwind_into(location)) return;
        if (frames_.empty() && (partial_ || facts.function != location)) {
            partial_ = true;
            return;
        }
    }
    push_without_return({{FrameKind::entry, {}, location}});
}

void CallStack::on_gap() {
    pop_to(0);
    partial_ = true;
    outside_ = true;
    in_stub_ = false;
    pending_signal_ = 0;
    last_branch_ = {};
    last_exit_ = {};
}

void CallStack::inherit(std::span<const Frame> frames) {
    for (const Frame& frame : frames) push(frame);
}

std::optional<Location> CallStack::wild_return() const {
    if (wild_return_.is_outside() || branches_ - wild_return_at_ > kRecent) return std::nullopt;
    return wild_return_;
}

bool CallStack::is_handling(int signal) const {
    return pending_signal_ == signal || returned_signal_ == signal ||
           std::ranges::count(frames().last(std::min(frames_.size(), kDeepestSearch)), signal,
                              &Frame::signal) != 0;
}

std::size_t CallStack::depth_without_tail_calls() const {
    std::size_t depth = frames_.size();
    while (depth > 0 && frames_[depth - 1].kind == FrameKind::tail_call) --depth;
    return depth;
}

void CallStack::push(const Frame& frame) {
    if (frames_.size() == kMostFrames) {
        pop_to(0);
        partial_ = true;
    }
    if (observer_ != nullptr) observer_->on_push(frame, frames_.size());
    frames_.push_back(frame);
    frames_.back().decision = std::exchange(decision_, {});
    first_throw_.on_call(role_of(frame));
}

CodeGuide::ExceptionRole CallStack::role_of(const Frame& frame) {
    return guide_->facts_of(frame.callee.is_outside() ? frame.site : frame.callee).role;
}

/// Nothing shows the end of a callback that jumps to a library, and tail calls can go round for
/// ever. So a frame that is there already, with no call since, is replaced with all above it.
void CallStack::push_without_return(const Frame& frame) {
    constexpr std::size_t kLongestChain = 16;
    for (std::size_t depth = frames_.size(); depth > 0; --depth) {
        const Frame& earlier = frames_[depth - 1];
        if (earlier.kind == FrameKind::call || earlier.kind == FrameKind::signal) break;
        const bool is_same = earlier.kind == frame.kind && earlier.callee == frame.callee;
        if (is_same || (frames_.size() - depth == kLongestChain && earlier.kind == frame.kind)) {
            pop_to(depth - 1);
            break;
        }
    }
    push(frame);
}

void CallStack::pop_to(std::size_t depth) {
    while (frames_.size() > depth) {
        decision_ = frames_.back().decision;
        frames_.pop_back();
        if (observer_ != nullptr) observer_->on_pop();
    }
}

/// If the innermost function is a signal's handler, goes back to what it interrupted.
bool CallStack::leave_handler() {
    const std::size_t depth = depth_without_tail_calls();
    if (depth == 0 || frames_[depth - 1].kind != FrameKind::signal) return false;
    returned_signal_ = frames_[depth - 1].signal;
    outside_ = frames_[depth - 1].was_outside;
    pop_to(depth - 1);
    return true;
}

// Code for an exception often starts just after a call that cannot return.
bool CallStack::return_to(Location location, bool may_unwind) {
    bool passes_call = false;
    for (std::size_t above = 0; above < std::min(frames_.size(), kDeepestSearch); ++above) {
        const std::size_t depth = frames_.size() - 1 - above;
        if (frames_[depth].returns_to != location) {
            passes_call = passes_call || frames_[depth].kind == FrameKind::call;
            continue;
        }
        if (may_unwind &&
            (passes_call || role_of(frames_.back()) == CodeGuide::ExceptionRole::throws)) {
            first_throw_.on_landing(frames_, depth);
        } else {
            first_throw_.on_return(depth);
        }
        pop_to(depth);
        return true;
    }
    return false;
}

/// Only an exception or a longjmp enters the middle of a function that is on the stack.
bool CallStack::unwind_into(Location location) {
    const Location function = guide_->facts_of(location).function;
    for (std::size_t depth = frames_.size(); depth > 0 && function != location; --depth) {
        const Frame& frame = frames_[depth - 1];
        if (frame.kind != FrameKind::call || guide_->facts_of(frame.site).function != function)
            continue;
        // A longjmp goes to where setjmp has returned.
        if (frame.returns_to == location || !return_addresses_.contains(location))
            first_throw_.on_landing(frames_, depth - 1);
        pop_to(depth - 1);
        return true;
    }
    return false;
}

}  // namespace branchfuzz
