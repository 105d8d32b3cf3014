#pragma once

#include "engine/cli/arguments.h"
#include "engine/crash/examiner.h"

namespace branchfuzz {

/// --schedule, for the verbs that run one finding.
class ScheduleOption {
public:
    void add_to(OptionParser& parser);
    /// Gives `request` the schedule that was typed, or else that of `finding`.
    void apply(const fs::path& finding, Examiner::Request& request) const;

private:
    std::string text_;
};

/// Says so if the examiner has had to take another schedule than the request's.
void mention_other_schedule(const Examiner::Request& request, const CrashRecord& record);

}  // namespace branchfuzz
