/// The words that views share. All of it is safe to print.
#pragma once

#include <string>

#include "engine/crash/code_guide.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {

/// Such as `not-taken`.
std::string_view kind_name(BranchKind kind);

/// Such as `parse+0x1c (reader.c:12)`, or as much of that as is known.
std::string name_text(CodeGuide& guide, Location location);
/// The location, and then its name if it has one.
std::string place_text(CodeGuide& guide, Location location);
/// The name of what a call or jump leads to, if it has one.
std::string callee_name(CodeGuide& guide, Location site, Location callee);
/// Such as `# thread 101`. Empty for an event that is not shown.
std::string event_text(const Event& event);

/// Such as `null write at tagfile+0x11b4 parse+0x1c: SIGSEGV on a write of 4 bytes at 0x0`.
std::string verdict_line(CodeGuide& guide, const CrashRecord& record);

/// That the input was given straight to a function, and what follows. Empty if it was not.
std::string entry_text(const CrashRecord& record);

/// How a memory error has been confirmed. Empty for any other record.
std::string confirmation_text(const CrashRecord& record);

/// The record's schedule, and what it means for the finding. Empty for the usual one.
std::string schedule_text(const CrashRecord& record);

}  // namespace branchfuzz
