#pragma once

#include <linux/perf_event.h>

namespace branchfuzz::abi {

/// A perf event that counts nothing and is not inherited.
///
/// On one core, Linux switches between tasks with inherited copies of the same events by swapping
/// those, and neither stops the trace nor says whose it is (`perf_event_context_sched_out`). A task
/// on which this is opened takes no part in that, nor does a child that it starts while this is
/// open.
constexpr perf_event_attr dummy_event() {
    perf_event_attr event{};
    event.type = PERF_TYPE_SOFTWARE;
    event.size = sizeof event;
    event.config = PERF_COUNT_SW_DUMMY;
    event.disabled = event.exclude_kernel = event.exclude_hv = 1;
    return event;
}

}  // namespace branchfuzz::abi
