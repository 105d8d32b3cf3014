#pragma once

#include <string>
#include <vector>

#include "engine/crash/thread_stacks.h"

namespace branchfuzz {

/// A signal and a place in the covered modules. The path taken to the place is no part of it.
struct CrashGroup {
    auto operator<=>(const CrashGroup&) const = default;

    /// Sixteen hexadecimal digits, the same in every campaign on these builds of the modules.
    [[nodiscard]] std::string key(const ModuleSet& modules) const;

    /// SIGSEGV for a wild return, whatever it ran into.
    int signal = 0;
    /// One instruction; the last call sites of an abort, the innermost first; or the functions that
    /// overflowed the stack. Empty if nothing covered is known.
    std::vector<Location> places;
    /// For a panic, its place in the source, which then stands for `places`. For a crash status,
    /// that; and for a memory error, its title.
    std::string label{};
};

/// `thread_state` is where the crash happened, and `standard_error` the end of what the program
/// printed.
CrashGroup group_of(const ModuleSet& modules, const Crash& crash, const ThreadState& thread_state,
                    std::string_view standard_error);

/// The group that the crash alone gives, for when its branches cannot be had.
CrashGroup group_without_history(const ModuleSet& modules, const Crash& crash);

/// Gives the group of a crash with no signal its label. `standard_error` is as above.
void label_group(CrashGroup& group, const Crash& crash, std::string_view standard_error);

/// The calls whose return addresses are on the crash's stack. Some may be left from earlier calls.
std::vector<Location> sites_on_stack(const ModuleSet& modules, const Crash& crash);

/// Whether `traced`, which happened at `thread_state`, is the crash `expected` once more.
bool is_same_crash(const Crash& expected, const Crash& traced, const ThreadState& thread_state);

/// Whether a stack overflow's calls are missing from the trace. Recursion with no decision in it
/// leaves no packets.
bool lacks_recursion(const Crash& crash, const Ending& ending);

/// Whether crashes with this one's `quick_signature` can only be the same bug.
bool has_exact_signature(const Crash& crash);

/// Crashes with one signature are mostly one bug, and it takes no further run to get.
std::uint64_t quick_signature(const ModuleSet& modules, const Crash& crash);

}  // namespace branchfuzz
