#pragma once

#include <string>
#include <vector>

#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// A function that --function could be pointed at.
struct FunctionSuggestion {
    /// The options that do so, as words.
    std::vector<std::string> options;
    /// Its symbol, if it has one.
    std::string name;
    /// What it is given, such as "all 120 bytes, and their number".
    std::string given;
    /// Of the run's distinct edges, those that are taken below it; from 0 to 1.
    double share = 0;
};

/// Runs the program on `input`, and gives the functions whose arguments point to its bytes or to
/// its file's name, the most promising first. Throws an Error if the program cannot start.
std::vector<FunctionSuggestion> find_functions(TargetSpec spec, ByteView input);

}  // namespace branchfuzz
