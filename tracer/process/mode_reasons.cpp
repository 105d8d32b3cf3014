#include "tracer/process/mode_reasons.h"

#include <fmt/core.h>

namespace branchfuzz {

std::string explain(abi::ForkObstacle obstacle) {
    using enum abi::ForkObstacle;
    switch (obstacle) {
        case threads: return "it starts a thread before its entry point";
        case children: return "it starts a process before its entry point";
        case input_read: return "it reads its input before its entry point";
        case files: return "it makes files before its entry point";
        case shared_memory:
            return "it makes shared memory or another IPC object before its entry point";
        case descriptors: return "it holds a socket or a pipe when it first touches its input";
        case none: break;
    }
    return "with an empty input it does not reach its entry point";
}

std::string explain(const abi::SnapshotReport& report) {
    switch (report.cause) {
        case abi::SnapshotReport::kTooLarge:
            return "it has too much writable memory, or too many open files, for a snapshot";
        case abi::SnapshotReport::kNotRestored:
            return "its runs grow its stack, or end with a signal waiting";
        case SYS_chdir:
        case SYS_fchdir: return "it changes its working folder";
        case SYS_prlimit64:
        case SYS_setrlimit: return "it sets a resource limit";
        case SYS_clone:
        case SYS_fork:
        case SYS_vfork: return "it starts a thread or a process";
        case SYS_execve:
        case SYS_execveat: return "it executes another program";
        case SYS_pipe:
        case SYS_pipe2:
        case SYS_socketpair: return "it makes a pipe";
        case SYS_alarm:
        case SYS_setitimer:
        case SYS_timer_create: return "it sets a timer";
        case SYS_kill:
        case SYS_tkill:
        case SYS_tgkill: return "it sends a signal";
        case SYS_madvise:
        case SYS_mmap:
        case SYS_mprotect:
        case SYS_mremap:
        case SYS_munmap: return "it remaps memory that it had before it touched its input";
        default:
            return fmt::format("it makes system call {} in a way that cannot be undone",
                               report.cause);
    }
}

}  // namespace branchfuzz
