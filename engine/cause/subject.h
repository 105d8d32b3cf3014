#pragma once

#include "engine/cause/backward_slice.h"
#include "engine/cause/cause.h"

namespace branchfuzz {

/// The value that has made a finding.
struct SubjectChoice {
    Cause::Subject subject;
    /// What the input controls if it is where the value comes from.
    std::optional<Cause::Control> control{};
    std::optional<std::uint64_t> value{};
};

/// Whether Go has turned a fault into the record's panic.
bool is_panic_of_fault(const CrashRecord& record);

/// The program's call of `memcpy` or its like, if the crash is in that; else outside.
Location sized_call_of(const CrashRecord& record, CodeGuide& guide);

/// Has `slice` follow the size that such a call was given.
SubjectChoice choose_size(const CrashRecord& record, std::uint64_t call, BackwardSlice& slice);

/// Has `slice` follow the value. Nothing if there is none. The history must be at its end.
std::optional<SubjectChoice> choose_subject(const CauseRequest& request, History& history,
                                            BackwardSlice& slice);

/// Of the visible operands of the instruction at the history's moment, as far as they are known.
std::vector<std::uint64_t> operand_values(History& history);

}  // namespace branchfuzz
