/// How coverage has changed since a baseline.
#pragma once

#include "engine/coverage/baseline/reached_code.h"

namespace branchfuzz {

struct ModuleChange {
    enum class Comparison : std::uint8_t {
        /// One build, and both sides list their blocks.
        blocks,
        /// One build, whose functions are known by their offsets.
        functions,
        /// Two builds, so offsets mean nothing.
        names,
        only_in_baseline,
        only_now,
    };

    /// Null on the side on which it did not run.
    const OutlinedModule* before;
    const OutlinedModule* now;
    Comparison comparison;
    /// The functions that a side has reached, and that cannot be found on the other.
    std::uint64_t unmatched_before = 0;
    std::uint64_t unmatched_now = 0;
};

struct FunctionChange {
    /// In today's build, if that has it.
    std::string location;
    /// Empty if it has none.
    std::string name;
    /// Its blocks on each side that has it.
    std::optional<Share> before;
    std::optional<Share> now;
};

struct BlockChange {
    /// Of the first byte that the other side has not run.
    std::string location;
    /// Its name, or else its location.
    std::string function;
};

/// What one side has reached and the other has not.
struct OneSidedCode {
    /// Those with the most blocks come first.
    std::vector<FunctionChange> functions;
    std::vector<BlockChange> blocks;
};

/// It refers to both sides.
struct CoverageChange {
    const ReachedCode& before;
    const ReachedCode& now;
    std::vector<ModuleChange> modules{};
    OneSidedCode lost{};
    OneSidedCode gained{};
    /// Both reach them, with different numbers of blocks. The greatest loss comes first.
    std::vector<FunctionChange> changed{};
    /// The baseline reached them, and today's build has none of their name.
    std::vector<FunctionChange> removed{};
};

CoverageChange find_coverage_change(const ReachedCode& before, const ReachedCode& now);

}  // namespace branchfuzz
