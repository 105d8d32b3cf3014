#pragma once

#include "engine/store/crash_record.h"

namespace branchfuzz {

/// Such as "heap overflow".
std::string title_of(const MemoryError& error);

/// Says what it was, without the instruction.
Verdict judge_memory_error(const MemoryError& error);

}  // namespace branchfuzz
