#pragma once

#include "engine/cli/arguments.h"

namespace branchfuzz {

/// Runs the verb that `words` name, after the program's own name. Returns the exit status.
int run_command_line(const Words& words);

}  // namespace branchfuzz
