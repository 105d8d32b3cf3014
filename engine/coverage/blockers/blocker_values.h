/// From what a blocker's compare was seen to be given, to what the report says of it.
#pragma once

#include "engine/cause/marked_data.h"
#include "engine/coverage/blockers/blockers.h"
#include "engine/coverage/blockers/compare_survey.h"

namespace branchfuzz {

/// All that runs have shown of one blocker.
struct Evidence {
    /// Of the compare, and of the call before it.
    SeenOperands compared{};
    SeenOperands called{};

    /// The rest is from runs that were followed instruction by instruction.
    bool is_followed = false;
    bool is_settled = true;
    /// Unless kNone, an input whose `bytes` decide the branch, or else the call.
    std::uint32_t input = kNone;
    InputSpan bytes{};
    /// Those bytes, if they are few enough for a number; and those around the first of them.
    Bytes content{};
    Bytes surroundings{};
    /// The compare's, at that time.
    std::vector<std::uint64_t> operands{};
};

/// Whether the decision's call looks like one of `strcmp` or its kin.
bool compares_strings(const Decision& decision, const Evidence& evidence);

Explanation explain(const Blocker& blocker, const Decision& decision, const Evidence& evidence,
                    AddressRange addresses);

}  // namespace branchfuzz
