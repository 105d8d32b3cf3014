#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/crash/call_stack.h"

namespace branchfuzz {

/// A signal and a place in the covered modules. The path taken to the place is no part of it.
struct CrashGroup {
    bool operator==(const CrashGroup&) const = default;

    /// Sixteen hexadecimal digits, the same in every campaign on these builds of the modules.
    [[nodiscard]] std::string key(const ModuleSet& modules) const;

    int signal = 0;
    /// One instruction; the last call sites of an abort, the innermost first; or the functions that
    /// overflowed the stack. Empty if nothing covered is known.
    std::vector<Location> places;
};

/// The group that the crash alone gives, for when its branches cannot be had.
CrashGroup group_without_history(const Crash& crash);

/// Whether crashes with this one's `quick_signature` can only be the same bug.
bool has_exact_signature(const Crash& crash);

/// Crashes with one signature are mostly one bug, and it takes no further run to get.
std::uint64_t quick_signature(const ModuleSet& modules, const Crash& crash);

/// Finds the group of a run from its branches.
class CrashGrouper final : public TraceSink {
public:
    /// `expected` is the crash that the run is to repeat.
    CrashGrouper(const ModuleSet& modules, const Crash& expected)
        : modules_(modules), expected_(expected) {}

    [[nodiscard]] Wants wants() const override { return {.order = true}; }
    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;
    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& counts) override;

    /// Nothing unless the run did crash with that signal, and at that instruction if it is a
    /// covered one.
    [[nodiscard]] const std::optional<CrashGroup>& group() const { return group_; }

private:
    CallStack& stack();

    const ModuleSet& modules_;
    const Crash& expected_;
    std::uint32_t thread_ = 0;
    std::map<std::uint32_t, CallStack> stacks_;
    std::optional<CallStack> at_signal_;
    std::optional<CrashGroup> group_;
};

}  // namespace branchfuzz
