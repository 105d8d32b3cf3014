#pragma once

#include "engine/replay/output.h"
#include "engine/store/crash_record.h"

namespace branchfuzz {

/// Such as "on message 3"; empty if the run has had no conversation, or has simply ended.
std::string last_message_text(const Outcome& outcome);

/// Both sides, with our messages numbered. Of a long conversation or message it shows a part.
void write_conversation(const CrashRecord& record, Output& out);

}  // namespace branchfuzz
