#include "tracer/process/warden/hardware_support.h"

#include <sys/mman.h>

namespace branchfuzz::warden {

void stop_before_changes(Filter& filter) {
    filter.add(SCMP_ACT_ERRNO(0), SYS_sched_setaffinity);
    for (const long call : {SYS_execve, SYS_execveat, SYS_clone, SYS_clone3, SYS_fork, SYS_vfork})
        filter.add(SCMP_ACT_TRACE(0), call);
    filter.add(SCMP_ACT_TRACE(0), SYS_mmap, {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC}});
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
