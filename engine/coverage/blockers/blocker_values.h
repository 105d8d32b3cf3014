/// From what a blocker's compare was seen to be given, to what the report says of it.
#pragma once

#include "engine/cause/marked_data.h"
#include "engine/coverage/blockers/blockers.h"
#include "engine/coverage/blockers/callee.h"
#include "engine/coverage/blockers/compare_survey.h"

namespace branchfuzz {

/// All that runs have shown of one blocker.
struct Evidence {
    Callee callee;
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
    /// They are the input's last, so the number may be wider than they are.
    bool is_at_end = false;
    /// The compare's, at that time.
    std::vector<std::uint64_t> operands{};
};

/// Whether the decision's call looks like one of `strcmp` or its kin.
bool compares_strings(const Evidence& evidence);

/// Which values a report does not give as they are.
struct HiddenValues {
    /// Whether it is four bytes or more of a variable's value, or holds the start of one.
    [[nodiscard]] bool is_secret(ByteView value) const;

    AddressRange addresses{};
    /// The values of the variables that the user has passed to the target.
    std::vector<std::string> secrets{};
};

Explanation explain(const Blocker& blocker, const Decision& decision, const Evidence& evidence,
                    const HiddenValues& hidden);

}  // namespace branchfuzz
