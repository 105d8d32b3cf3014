/// Reading how a channel's last run has ended.
#pragma once

#include "tracer/abi/channel.h"
#include "tracer/model/outcome.h"

namespace branchfuzz {

/// A memory error is given as a crash. Its locations are left to the caller, which knows the
/// modules.
Outcome read_outcome(const abi::Control& control);

/// What the outcome's crash is read from.
const abi::CrashReport& crash_report_of(const abi::Control& control);

}  // namespace branchfuzz
