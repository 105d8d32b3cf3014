/// How the runtime is executed. Its arguments are the program's own. Its environment is the
/// channel's id, a Role, the program's path and the name by which it was executed, then the
/// program's environment. Every entry starts with kHiddenPrefix, so that LD_PRELOAD and its kin do
/// not act on the runtime itself.
#pragma once

#include <cstddef>

namespace branchfuzz::abi {

enum class Role : char {
    fork_server = 's',  ///< Run to where runs start, then serve.
    successor = 'n',   ///< The same, for a program that the last one has executed on its way there.
    run = 'r',         ///< Be one run.
    descendant = 'd',  ///< A run has executed another program.
};

constexpr char kHiddenPrefix = '+';
constexpr std::size_t kRuntimeParameters = 4;

}  // namespace branchfuzz::abi
