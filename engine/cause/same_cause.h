#pragma once

#include "engine/cause/cause.h"
#include "engine/crash/sameness.h"

namespace branchfuzz {

/// For `tmin`: the bad address, target or divisor of another crash comes from bytes with the values
/// that it comes from in `crash`, wherever those are now. Null if there are none to keep. Each
/// crash that passes is the one that later ones are made from.
CrashTest same_cause(const Examination& crash,
                     const std::function<CauseSearch(const CauseRequest&)>& search);

}  // namespace branchfuzz
