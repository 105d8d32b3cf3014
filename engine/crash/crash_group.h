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

/// The group that the crash alone gives.
CrashGroup group_without_history(const Crash& crash);

/// Whether a run's branches would tell more than `group_without_history`.
bool needs_history(const Crash& crash);

/// Crashes with one signature are mostly one bug, and it takes no further run to get.
std::uint64_t quick_signature(const ModuleSet& modules, const Crash& crash);

/// Finds the group of a run from its branches.
class CrashGrouper final : public TraceSink {
public:
    /// `signal` is the one that the run is expected to crash with.
    CrashGrouper(const ModuleSet& modules, int signal) : modules_(modules), signal_(signal) {}

    [[nodiscard]] Wants wants() const override { return {.order = true}; }
    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;
    bool on_run_end(std::size_t index, const Outcome& outcome, const EdgeCounts& counts) override;

    /// Nothing unless the run did crash with that signal.
    [[nodiscard]] const std::optional<CrashGroup>& group() const { return group_; }

private:
    CallStack& stack();

    const ModuleSet& modules_;
    int signal_;
    std::uint32_t thread_ = 0;
    std::map<std::uint32_t, CallStack> stacks_;
    std::optional<CallStack> at_signal_;
    std::optional<CrashGroup> group_;
};

}  // namespace branchfuzz
