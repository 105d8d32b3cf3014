#pragma once

#include <optional>

#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// Throws an Error if the spec's program cannot be run.
void check_runnable(const TargetSpec& spec);

/// The text of an error, if a `--module` pattern selects none of the modules `seen`.
std::optional<std::string> find_module_problem(const TargetSpec& spec,
                                               const std::vector<std::string>& seen);

/// Whether a sanitizer or --guard-heap has taken the place of its malloc.
bool has_own_heap(const TargetSpec& spec);

}  // namespace branchfuzz
