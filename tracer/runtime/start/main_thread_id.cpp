#include "tracer/runtime/start/main_thread_id.h"

#include "tracer/abi/syscall.h"

namespace branchfuzz::runtime {

void MainThreadId::fix(pid_t known, Address address) {
    known_ = known;
    if (address != 0) write_guest(address, known);
}

void MainThreadId::correct(Syscall& call, pid_t actual) const {
    const auto correct_argument = [&](std::size_t index) {
        if (is_fixed() && static_cast<pid_t>(call.args[index]) == known_) call.args[index] = actual;
    };
    switch (call.number) {
        case SYS_sched_getaffinity:
        case SYS_sched_getparam:
        case SYS_sched_getscheduler:
        case SYS_sched_setaffinity:
        case SYS_sched_setparam:
        case SYS_sched_setscheduler:
        case SYS_tkill: correct_argument(0); break;
        case SYS_rt_tgsigqueueinfo:
        case SYS_tgkill: correct_argument(1); break;
        default: break;
    }
}

}  // namespace branchfuzz::runtime
