#pragma once

#include <nlohmann/json.hpp>

#include "engine/replay/triage.h"

namespace branchfuzz {

std::string triage_text(const Triage& triage, CodeGuide& guide);
std::string triage_json(const Triage& triage, CodeGuide& guide);
std::string triage_sarif(const Triage& triage, CodeGuide& guide);

/// As the JSON report has it, and SARIF in a result's properties.
nlohmann::ordered_json group_json(const Triage::Group& group, CodeGuide& guide);

}  // namespace branchfuzz
