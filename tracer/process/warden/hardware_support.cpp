#include "tracer/process/warden/hardware_support.h"

#include <linux/audit.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sys/mman.h>

#include <cerrno>
#include <vector>

#include "tracer/process/warden/restrictions.h"

namespace branchfuzz::warden {

using abi::sys;

void stop_before_changes() {
    std::vector<sock_filter> program{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
    };
    const auto answer = [&](std::uint32_t call, std::uint32_t action) {
        program.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1));
        program.push_back(BPF_STMT(BPF_RET | BPF_K, action));
    };
    answer(SYS_sched_setaffinity, SECCOMP_RET_ERRNO | 0);
    for (const std::uint32_t call :
         {SYS_execve, SYS_execveat, SYS_clone, SYS_clone3, SYS_fork, SYS_vfork})
        answer(call, SECCOMP_RET_TRACE);
    program.insert(program.end(),
                   {BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
                    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
                    BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)});
    install_filter(program);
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
