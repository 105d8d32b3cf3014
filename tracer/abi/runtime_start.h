/// How the runtime is executed. Its arguments are the program's own. Its environment is the
/// channel's id, a Role and the program's path, then the program's environment. Every entry starts
/// with kHiddenPrefix, so that LD_PRELOAD and its kin do not act on the runtime itself.
#pragma once

#include <cstddef>

namespace branchfuzz::abi {

enum class Role : char {
    fork_server = 's',  ///< Run to the entry point, then serve.
    run = 'r',          ///< Be one run.
    descendant = 'd',   ///< A run has executed another program.
};

constexpr char kHiddenPrefix = '+';
constexpr std::size_t kRuntimeParameters = 3;

}  // namespace branchfuzz::abi
