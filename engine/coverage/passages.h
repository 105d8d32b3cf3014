/// How execution has gone from block to block within a module, and how often that has entered each
/// function.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace branchfuzz {

struct ModuleCoverage;
struct ProgramCoverage;

/// A branch, a call or a fall into the next block, between two blocks of one module. A return is
/// none.
struct Passage {
    std::uint32_t to;
    std::uint32_t from;
    std::uint64_t count;
    bool is_call;
};

/// Those that ran, in order of `to`. `module` must have its hits.
std::vector<Passage> find_passages(const ProgramCoverage& program, const ModuleCoverage& module);

std::span<const Passage> passages_into(const ModuleCoverage& module, std::uint32_t block);

/// How often each function of the module's map was entered: at its start by anything but a loop of
/// its own, or elsewhere from another function. A part that was split off from it is no other.
std::vector<std::uint64_t> count_calls(const ModuleCoverage& module);

}  // namespace branchfuzz
