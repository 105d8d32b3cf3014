#pragma once

#include <set>

#include "tests/support/process.h"

namespace branchfuzz::testing {

/// The command that runs `command` under Valgrind's Memcheck, with its children.
Words under_memcheck(const Words& command);

/// What it has reported on standard error, by the titles of our reports. Memcheck does not tell an
/// uninitialised value of the heap from one of the stack.
std::set<std::string> memcheck_titles(const std::string& errors);

}  // namespace branchfuzz::testing
