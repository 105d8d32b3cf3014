/// A finding's cause in words. All of it is safe to print.
#pragma once

#include "engine/replay/conditions.h"
#include "engine/replay/replay.h"

namespace branchfuzz {

/// Such as `the target 0x4141 comes from bytes 24-25 of the input`, or why that is not known.
std::string cause_line(const CauseSearch& search);

/// Such as `the next instruction`; empty if the input controls nothing.
std::string controls_text(const CauseSearch& search);

/// The cause's bytes in a hex view, its instructions, its store and its compare.
std::vector<Row> cause_rows(const Replay& replay);

nlohmann::ordered_json cause_json(const CauseSearch& search, CodeGuide& guide);

}  // namespace branchfuzz
