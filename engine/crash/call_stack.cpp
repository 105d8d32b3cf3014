#include "engine/crash/call_stack.h"

#include <algorithm>
#include <utility>

namespace branchfuzz {

void CallStack::on_branch(const Branch& branch) {
    last_branch_ = branch;
    outside_ = branch.to.is_outside();
    if (branch.kind == BranchKind::call || branch.kind == BranchKind::indirect_call) {
        frames_.push_back(
            {branch.from, branch.from.with_offset(branch.from.offset + branch.length)});
    } else if (branch.kind == BranchKind::ret && !outside_) {
        return_to(branch.to);
    } else if (branch.kind == BranchKind::ret && !frames_.empty() &&
               frames_.back().site.is_outside()) {
        // A handler returns to the interrupted instruction, which is no new entry.
        outside_ = frames_.back().signal == 0;
        frames_.pop_back();
        return_pending_ = !outside_;
    }
}

void CallStack::on_entered(Location location) {
    const int signal = std::exchange(pending_signal_, 0);
    const bool from_outside = std::exchange(outside_, false);
    if (signal != 0) {
        frames_.push_back({{}, {}, signal});
    } else if (std::exchange(return_pending_, false)) {
        return_to(location);
    } else if (from_outside && !return_to(location) && !unwind_into(location)) {
        frames_.emplace_back();
    }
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
    return std::ranges::count(frames_, signal, &Frame::signal) != 0;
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
