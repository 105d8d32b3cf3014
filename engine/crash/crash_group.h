#pragma once

#include <string>
#include <vector>

#include "engine/crash/thread_stacks.h"

namespace branchfuzz {

/// The findings that one fix would mend: a signal, and the place where the program's own logic went
/// wrong. The path taken to the place is no part of it.
struct CrashGroup {
    auto operator<=>(const CrashGroup&) const = default;
    /// Sixteen hexadecimal digits, the same in every campaign on these builds of the modules.
    [[nodiscard]] std::string key(const ModuleSet& modules) const;

    /// SIGSEGV for a wild return, whatever it ran into, and for a bad address that gave SIGBUS.
    int signal = 0;
    /// As OwnPlace has them; for a stack overflow, the function by which the recursion is entered.
    /// Empty if nothing covered is known, or if the label stands for them.
    std::vector<Location> places;
    /// For an assertion or a panic, its place in the source, which a compiler may have copied to
    /// several in the code. For a crash status, that; and for a memory error, its title.
    std::string label{};
};

/// A finding's group, and what else has been learned on the way to that.
struct Grouping {
    CrashGroup group;
    /// For its record: the group's, or those that the label stands for, and any more of a
    /// recursion.
    std::vector<Location> places{};
    /// Words for the verdict of a finding with no signal: a panic's place in the source, or a
    /// status.
    std::string site{};
    /// As OwnPlace has it.
    Location check{};
};

/// `thread_state` is where the crash happened, and `standard_error` the end of what the program
/// printed.
Grouping group_of(CodeGuide& guide, const Crash& crash, const ThreadState& thread_state,
                  std::string_view standard_error);

/// The group that the crash alone gives, for when its branches cannot be had.
Grouping group_without_history(CodeGuide& guide, const Crash& crash,
                               std::string_view standard_error);

/// The calls whose return addresses are on the crash's stack. Some may be left from earlier calls.
std::vector<Location> sites_on_stack(const ModuleSet& modules, const Crash& crash);

/// Whether `traced`, which happened at `thread_state`, is the crash `expected` once more.
bool is_same_crash(const Crash& expected, const Crash& traced, const ThreadState& thread_state);

/// Whether a stack overflow's calls are missing from the trace. Recursion with no decision in it
/// leaves no packets.
bool lacks_recursion(const Crash& crash, const Ending& ending);

/// Whether crashes with this one's `quick_signature` can only be the same bug.
bool has_exact_signature(CodeGuide& guide, const Crash& crash);

/// Crashes with one signature are mostly one bug, and it takes no further run to get.
std::uint64_t quick_signature(const ModuleSet& modules, const Crash& crash);

}  // namespace branchfuzz
