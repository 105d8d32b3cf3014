/// The parts of JSON that the reports of `replay` and `triage` share.
#pragma once

#include <nlohmann/json.hpp>

#include "engine/crash/code_guide.h"

namespace branchfuzz {

/// As a file holds it.
std::string report_text(const nlohmann::ordered_json& json);

/// Many readers of JSON cannot hold 64 bits in a number.
inline std::string hex_json(std::uint64_t value) {
    return fmt::format("{:#x}", value);
}

/// A location, with as many of its names as are known.
nlohmann::ordered_json place_json(CodeGuide& guide, Location place);
nlohmann::ordered_json places_json(CodeGuide& guide, std::span<const Location> places);
/// The covered call sites, the innermost first.
nlohmann::ordered_json stack_json(CodeGuide& guide, const Ending& ending);

/// What has gone wrong, where, how surely, and under which conditions.
nlohmann::ordered_json finding_json(CodeGuide& guide, const CrashRecord& record);

}  // namespace branchfuzz
