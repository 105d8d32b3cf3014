#pragma once

#include <span>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

/// A module's marks, in order of offset. The first to ask waits for the engine, and that time is
/// excused.
std::span<abi::CodeMark> marks_of(abi::Channel& channel, abi::ModuleNumber module);

/// Those at one place.
std::span<abi::CodeMark> marks_at(abi::Channel& channel, abi::Place place);

/// The mark whose extent holds the place; null if there is none.
const abi::CodeMark* mark_around(abi::Channel& channel, abi::Place place);

}  // namespace branchfuzz::serve
