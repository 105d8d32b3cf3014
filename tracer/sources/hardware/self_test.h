#pragma once

#include <optional>
#include <string>

#include "tracer/sources/local_tracer.h"

namespace branchfuzz {

/// Traces a program of ours whose edges are known, in each mode, on a core of each kind. Returns
/// nothing if they all come out right, and else the cause, with the remedy on the next line.
std::optional<std::string> find_tracer_problem(LocalSource source);

}  // namespace branchfuzz
