#include "engine/cli/schedule_option.h"

#include "engine/cli/quantities.h"
#include "engine/store/crash_inputs.h"
#include "tracer/base/log.h"

namespace branchfuzz {

void ScheduleOption::add_to(OptionParser& parser) {
    parser.add_value("--schedule", "N", text_,
                     "The order in which threads take turns; by default, the finding's own");
}

void ScheduleOption::apply(const fs::path& finding, Examiner::Request& request) const {
    request.seeks_schedule = text_.empty();
    request.schedule =
        text_.empty() ? schedule_of(finding)
                      : static_cast<Schedule>(parse_number("--schedule", text_, 0, UINT32_MAX));
}

void mention_other_schedule(const Examiner::Request& request, const CrashRecord& record) {
    if (record.schedule == request.schedule) return;
    note(fmt::format("the input no longer fails under its schedule, {}, but does under {}",
                     request.schedule, record.schedule));
}

}  // namespace branchfuzz
