#include "engine/crash/call_stack.h"

#include <algorithm>
#include <utility>

namespace branchfuzz {

namespace {

/// How many branches a program may run on after a wild return, for that to be the crash's cause.
constexpr std::uint64_t kRecent = 2000;

}  // namespace

void CallStack::on_branch(const Branch& branch) {
    last_branch_ = branch;
    ++branches_;
    outside_ = branch.to.is_outside();
    if (branch.kind == BranchKind::call || branch.kind == BranchKind::indirect_call) {
        frames_.push_back(
            {branch.from, branch.from.with_offset(branch.from.offset + branch.length), branch.to});
        return_addresses_.intern(frames_.back().returns_to);
    } else if (branch.kind == BranchKind::ret && !frames_.empty()) {
        on_return(branch);
    }
}

void CallStack::on_return(const Branch& branch) {
    if (outside_ && frames_.back().site.is_outside()) {
        returned_signal_ = frames_.back().signal;
        frames_.pop_back();
        return;
    }
    if (!outside_ && (return_to(branch.to) || return_addresses_.contains(branch.to))) return;
    // A retpoline is a call to a stub that returns to somewhere else.
    const bool starts_function = !outside_ && function_of(*modules_, branch.to) == branch.to;
    if (is_in_stub(branch.from) && (outside_ || starts_function)) {
        frames_.pop_back();
    } else if (!wild_return()) {
        wild_return_ = branch.from;
        wild_return_at_ = branches_;
    }
}

void CallStack::on_entered(Location location) {
    const int signal = std::exchange(pending_signal_, 0);
    const bool from_outside = std::exchange(outside_, false);
    if (signal != 0) {
        frames_.push_back({.signal = signal});
    } else if (std::exchange(returned_signal_, 0) != 0) {
        return_to(location);
    } else if (from_outside && !return_to(location) && !unwind_into(location)) {
        frames_.emplace_back();
    }
}

Location CallStack::last_exit() const {
    const bool from_stub =
        last_branch_.kind == BranchKind::indirect_jump && is_in_stub(last_branch_.from);
    return from_stub ? frames_.back().site : last_branch_.from;
}

std::optional<Location> CallStack::wild_return() const {
    if (wild_return_.is_outside() || branches_ - wild_return_at_ > kRecent) return std::nullopt;
    return wild_return_;
}

/// Whether it is one of the first instructions of the innermost call.
bool CallStack::is_in_stub(Location location) const {
    constexpr std::uint32_t kLongestStub = 8;
    return !frames_.empty() && location.module == frames_.back().callee.module &&
           location.offset - frames_.back().callee.offset <= kLongestStub;
}

void CallStack::on_signal(int signal) {
    pending_signal_ = signal;
}

std::vector<Location> CallStack::call_sites() const {
    std::vector<Location> sites;
    for (const Frame& frame : frames_) {
        if (!frame.site.is_outside()) sites.push_back(frame.site);
    }
    return sites;
}

bool CallStack::is_handling(int signal) const {
    return returned_signal_ == signal || std::ranges::count(frames_, signal, &Frame::signal) != 0;
}

/// Frames above the one that returns there were left by tail calls into uncovered code.
bool CallStack::return_to(Location location) {
    constexpr std::size_t kDeepestSearch = 64;
    for (std::size_t depth = 1; depth <= std::min(frames_.size(), kDeepestSearch); ++depth) {
        if (frames_[frames_.size() - depth].returns_to != location) continue;
        frames_.resize(frames_.size() - depth);
        return true;
    }
    return false;
}

/// Only an exception or a longjmp enters the middle of a function that is on the stack.
bool CallStack::unwind_into(Location location) {
    const Location function = function_of(*modules_, location);
    if (function == location) return false;
    for (std::size_t size = frames_.size(); size > 0; --size) {
        if (function_of(*modules_, frames_[size - 1].site) != function) continue;
        frames_.resize(size - 1);
        return true;
    }
    return false;
}

Location function_of(const ModuleSet& modules, Location location) {
    if (location.is_outside()) return location;
    const ElfImage& image = modules.at(location.module).image;
    return location.with_offset(image.function_start(location.offset).value_or(location.offset));
}

}  // namespace branchfuzz
