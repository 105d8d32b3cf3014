#pragma once

#include <string>
#include <vector>

namespace branchfuzz {

/// What the environment asks of a campaign in AFL++'s terms.
struct AflVariables {
    /// Warns of those that would change a campaign of afl-fuzz, and are ignored.
    static AflVariables read();

    std::vector<std::string> mutators;
    bool uses_only_mutators = false;
    bool disables_trimming = false;
};

}  // namespace branchfuzz
