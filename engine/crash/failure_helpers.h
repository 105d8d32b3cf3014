/// Tells a function whose own logic has failed from a *helper*: one that only reports a failure,
/// only tests its arguments and fails, or only passes them on.
#pragma once

#include "engine/crash/function_graph.h"

namespace branchfuzz {

/// An active function at a finding.
struct Level {
    /// The call that it is in, or the instruction that has failed.
    Location site;
    /// Where it was entered, and its last conditional branch or indirect jump; outside if unknown.
    Location entry;
    Edge decision{};
    /// The function that it has called, if that is covered.
    Location callee{};
    bool is_call = true;
};

struct Inspection {
    enum class Role : std::uint8_t { own_logic, never_returns, tests_argument, passes_on };

    Role role = Role::own_logic;
    /// The function has no way to return; it may yet have several ways to fail.
    bool cannot_return = false;
    /// It is as a compiler leaves it without optimising, and touches no memory but its frame.
    bool is_unoptimised = false;
    bool has_only_frame = false;
    /// It can also fail elsewhere.
    bool has_other_end = false;
    /// The conditional branch that has sent it to fail; outside if there is none.
    Location check{};
    /// A compiler merges the ends of paths that fail. If it has here, what tells this one apart.
    Location way{};
    /// The data whose address it takes on the way to fail.
    std::vector<std::uint32_t> references{};
};

/// What is known of the function that the level has called.
struct Callee {
    /// It has been sure to end the program.
    bool is_fatal = false;
    bool is_helper = false;
};

Inspection inspect(CodeGuide& guide, FunctionReader& reader, const Level& level, Callee callee);

}  // namespace branchfuzz
