#pragma once

#include <string_view>

#include "tracer/abi/channel.h"

namespace branchfuzz::serve {

/// Names the channel that this process's failed checks go to.
void report_faults_to(abi::Channel& channel);

/// Tells the engine that branchfuzz itself has gone wrong, and ends this process.
[[noreturn]] void fail_check(std::string_view what, std::string_view file, unsigned line);

}  // namespace branchfuzz::serve

/// An assertion that stays on in release builds. Its failure is never taken for the target's crash.
#define CHECK(condition) \
    ((condition) ? void() : ::branchfuzz::serve::fail_check(#condition, __FILE_NAME__, __LINE__))
