#pragma once

#include <map>
#include <set>

#include "engine/crash/code_guide.h"
#include "engine/crash/instruction.h"

namespace branchfuzz {

/// The instructions that can be reached in a function, in its cold parts, and in what it jumps to.
struct FunctionGraph {
    struct Node : Instruction {
        /// The offsets that can come next. If there is none, the function returns or the program
        /// ends.
        std::vector<std::uint32_t> successors{};
        /// It is a return, or a jump to somewhere unknown.
        bool returns = false;
    };

    [[nodiscard]] bool can_return() const;
    /// The instructions from which every way leads to the one at `site`, with that one.
    [[nodiscard]] std::set<std::uint32_t> bound_for(std::uint32_t site) const;

    std::map<std::uint32_t, Node> nodes;
    /// It has too many instructions for all to be here.
    bool is_partial = false;
};

/// Reads functions from a module's code, as they are needed.
class FunctionReader {
public:
    explicit FunctionReader(CodeGuide& guide) : guide_(guide) {}

    /// From each of the `roots`, which are in one module. Nothing comes after the one at `last`.
    FunctionGraph read(const std::vector<Location>& roots, std::uint32_t last = kNone);
    /// Whether the call or jump at `site` is known to lead to a function that never returns.
    bool leads_to_no_return(Location site);
    /// The function that it leads to, if that is in the same module; else outside.
    Location callee_at(Location site);

private:
    FunctionGraph read(std::vector<Location> roots, std::uint32_t last, std::size_t most);
    FunctionGraph::Node read_node(Location place);
    bool never_returns(Location function);
    bool ends_function(Location call);

    CodeGuide& guide_;
    std::map<Location, bool> never_returns_;
    int depth_ = 0;
};

}  // namespace branchfuzz
