#pragma once

#include "engine/crash/code_guide.h"

namespace branchfuzz {

/// Adds to a crash's record the build ids of its files, and its place if that is in a library.
void identify_files(CrashRecord& record);

/// Adds the names and chooses the code that another machine needs to read the record.
void make_portable(CodeGuide& guide, CrashRecord& record);

}  // namespace branchfuzz
