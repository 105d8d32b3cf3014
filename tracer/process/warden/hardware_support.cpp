#include "tracer/process/warden/hardware_support.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <cerrno>

namespace branchfuzz::warden {

using abi::sys;

void stop_before_changes(Filter& filter) {
    filter.add(SCMP_ACT_ERRNO(0), SYS_sched_setaffinity);
    for (const long call : {SYS_execve, SYS_execveat, SYS_clone, SYS_clone3, SYS_fork, SYS_vfork})
        filter.add(SCMP_ACT_TRACE(0), call);
    filter.add(SCMP_ACT_TRACE(0), SYS_mmap, {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC}});
}

// Opening any event on a task does it (`unclone_ctx` in Linux's kernel/events/core.c).
void separate_trace(abi::Channel& channel, pid_t task) {
    if (!channel.launch.hardware_traced) return;
    perf_event_attr nothing{
        .type = PERF_TYPE_SOFTWARE, .size = sizeof nothing, .config = PERF_COUNT_SW_DUMMY};
    nothing.disabled = nothing.exclude_kernel = nothing.exclude_hv = 1;
    const long event = sys(SYS_perf_event_open, &nothing, task, -1, -1, 0);
    if (event >= 0) sys(SYS_close, event);
    if (event < 0 && event != -ESRCH) channel.control.threads_mixed = true;
}

void note_signal(abi::Channel& channel, int signal) {
    abi::TraceRing& ring = channel.trace;
    const std::uint64_t head = ring.sideband_head;
    if (!channel.launch.hardware_traced || head - ring.sideband_tail >= ring.sideband.size())
        return;
    ring.sideband[head % ring.sideband.size()] = {static_cast<std::uint64_t>(abi::now()),
                                                  abi::Sideband::Kind::signal,
                                                  static_cast<std::uint32_t>(signal)};
    ring.sideband_head = head + 1;
}

}  // namespace branchfuzz::warden
