/// What `doctor` finds, as the JSON that it can print. docs/targets.md lists the keys.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/cli/agent_doctor.h"

namespace branchfuzz {

using Diagnosis = nlohmann::ordered_json;

/// Runs a settled target under each tracer, and as `fuzz` would. Its `problem` is empty unless the
/// program cannot be fuzzed, or ends otherwise than it does natively. Only the user's own program
/// is measured.
Diagnosis diagnose(Target target, ByteView input, bool is_users);

Diagnosis diagnosis_of(const AgentReport& found);

/// As text, on standard output.
void print_diagnosis(const Diagnosis& report);

}  // namespace branchfuzz
