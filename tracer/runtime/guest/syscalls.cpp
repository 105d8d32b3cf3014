#include "tracer/runtime/guest/syscalls.h"

#include <asm/prctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <cerrno>

#include "tracer/abi/harness.h"
#include "tracer/runtime/guest/memory_calls.h"
#include "tracer/runtime/guest/path_calls.h"
#include "tracer/runtime/guest/process_calls.h"
#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/runtime/guest/signal_delivery.h"
#include "tracer/runtime/start/fork_server.h"
#include "tracer/serve/panic.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

long do_arch_prctl(Runtime& runtime, Thread& thread, const Syscall& call) {
    constexpr int kShadowStackCalls = 0x5000;
    const auto operation = static_cast<int>(call.args[0]);
    switch (operation) {
        case ARCH_SET_FS:
            if (call.args[1] >> 47 != 0) return -EPERM;
            thread.guest_fs = call.args[1];
            return 0;
        case ARCH_GET_FS: return write_guest(call.args[1], thread.guest_fs) ? 0 : -EFAULT;
        case ARCH_GET_GS: return write_guest(call.args[1], Address{0}) ? 0 : -EFAULT;
        case ARCH_SET_GS:
            serve::refuse(
                runtime.channel,
                {runtime.program.view(),
                 " sets the GS segment, which the translator uses itself.\nSuch a program "
                 "needs a hardware tracer."});
        default: return operation >= kShadowStackCalls ? -EINVAL : guest_syscall(&call);
    }
}

long do_prctl(const Syscall& call) {
    switch (static_cast<int>(call.args[0])) {
        case PR_SET_SECCOMP: return 0;
        case PR_SET_SYSCALL_USER_DISPATCH: return -EINVAL;
        default: return guest_syscall(&call);
    }
}

/// Some crash handlers end the process with a signal that the runtime never sees.
void note_kill(Runtime& runtime, const Thread& thread, const Syscall& call) {
    const auto signal = static_cast<int>(call.args[call.number == SYS_tgkill ? 2 : 1]);
    const auto whom = static_cast<pid_t>(call.args[0]);
    const bool fatal =
        signal == SIGKILL || signal == SIGTERM || signal == SIGQUIT || signal == SIGINT;
    if (fatal && (*thread.signals.actions)[signal].handler == kDefaultAction &&
        (whom == 0 || whom == thread.tid || whom == sys(SYS_getpid))) {
        report_handled_crash(runtime);
    }
}

/// Before the fork server, which stands in for both of these calls.
void watch_for_panic(Runtime& runtime, Thread& thread) {
    const Syscall call = call_in(thread);
    const auto first = static_cast<int>(call.args[0]);
    if (call.number == SYS_exit_group) serve::note_exit(runtime.channel, first);
    if (call.number != SYS_write || first != STDERR_FILENO) return;
    std::array<char, serve::kPanicMessageStart> text;
    const std::size_t size = std::min<std::size_t>(call.args[2], text.size());
    if (!read_guest(call.args[1], text.data(), size)) return;
    if (const int status = serve::panic_status_after({text.data(), size}); status != 0) {
        runtime.write_packets(thread, true, abi::kPanicSignal);
        serve::note_panic(runtime.channel, 0, status, thread.pc, thread.registers);
    }
}

/// The calls whose results would differ from run to run.
std::optional<long> make_repeatable(Runtime& runtime, const Syscall& call) {
    if (call.number == SYS_getrandom) return runtime.entropy.fill(call.args[0], call.args[1]);
    const bool is_read = call.number == SYS_read || call.number == SYS_pread64;
    if ((is_read || call.number == SYS_readv) &&
        runtime.entropy.is_random_device(static_cast<int>(call.args[0]))) {
        return is_read ? runtime.entropy.fill(call.args[1], call.args[2])
                       : runtime.entropy.fill_parts(call.args[1], call.args[2]);
    }
    return runtime.clock.handle(call);
}

long perform(Runtime& runtime, Thread& thread, const Syscall& call) {
    switch (call.number) {
        case SYS_brk:
        case SYS_mmap:
        case SYS_munmap:
        case SYS_mremap:
        case SYS_mprotect:
        case SYS_pkey_mprotect:
        case SYS_madvise:
        case SYS_shmat:
        case SYS_shmdt: return do_memory_call(runtime, call);

        case SYS_rt_sigaction: return do_rt_sigaction(thread, call);
        case SYS_rt_sigprocmask: return do_rt_sigprocmask(thread, call);
        case SYS_rt_sigpending: return do_rt_sigpending(thread, call);
        case SYS_rt_sigtimedwait:
            if (const auto signal = take_held_signal(thread, call)) return *signal;
            break;
        case SYS_kill:
        case SYS_tkill:
        case SYS_tgkill: note_kill(runtime, thread, call); break;
        case SYS_sigaltstack: return do_sigaltstack(thread, call);
        case SYS_rt_sigreturn: {
            const long result = do_rt_sigreturn(thread);
            return result != 0 ? result : static_cast<long>(thread[Reg::rax]);
        }

        case SYS_clone:
        case SYS_fork:
        case SYS_vfork: return do_clone(runtime, thread, call);
        case SYS_execve:
        case SYS_execveat: return do_execve(runtime, thread, call);
        case SYS_exit:
        case SYS_exit_group: return do_exit(runtime, thread, call);
        case SYS_set_tid_address: thread.tid_address = call.args[0]; break;

        case SYS_fstat:
        case SYS_lstat: return runtime.file_dates.show(call, guest_syscall(&call));
        case SYS_stat: return runtime.file_dates.show(call, do_path_call(runtime, call, 0));
        case SYS_newfstatat:
        case SYS_statx: return runtime.file_dates.show(call, do_path_call(runtime, call, 1));
        case SYS_open:
        case SYS_readlink: return do_path_call(runtime, call, 0);
        case SYS_openat:
        case SYS_openat2:
        case SYS_readlinkat: return do_path_call(runtime, call, 1);

        case SYS_getrlimit:
        case SYS_setrlimit:
        case SYS_prlimit64: return do_resource_limit(runtime, call);
        // The usual check for a debugger. The server, which leads the session, is none.
        case SYS_ptrace:
            if (call.args[0] == PTRACE_TRACEME && sys(SYS_getppid) == sys(SYS_getsid, 0)) return 0;
            break;
        case SYS_arch_prctl: return do_arch_prctl(runtime, thread, call);
        case SYS_prctl: return do_prctl(call);
        // The guest's filter would judge the runtime's calls too, so it is accepted and not
        // installed.
        case SYS_seccomp: return call.args[0] == 1 && call.args[2] == 0 ? -EFAULT : 0;
        // Restartable sequences name guest addresses, and every user of clone3 falls back to clone.
        case SYS_rseq:
        case SYS_clone3: return -ENOSYS;
        case abi::kGuardsExhaustedCall: serve::refuse(runtime.channel, {abi::kGuardsExhausted});
        default: break;
    }
    if (runtime.repeatable) {
        if (const auto result = make_repeatable(runtime, call)) return *result;
    }
    return guest_syscall(&call);
}

}  // namespace

Syscall call_in(Thread& thread) {
    return {static_cast<int>(thread[Reg::rax]),
            {thread[Reg::rdi], thread[Reg::rsi], thread[Reg::rdx], thread[Reg::r10],
             thread[Reg::r8], thread[Reg::r9]}};
}

void handle_syscall(Runtime& runtime, Thread& thread) {
    constexpr Address kSyscallLength = 2;
    thread[Reg::rcx] = thread.pc;
    thread[Reg::r11] = thread.flags;
    runtime.write_packets(thread);

    long result = SYSCALL_INTERRUPTED;
    if (thread.signal_waits == 0) {
        watch_for_panic(runtime, thread);
        result = runtime.fork_server != nullptr ? runtime.fork_server->make_call(thread, perform)
                                                : perform(runtime, thread, call_in(thread));
    }
    if (result == -EINTR && thread.signal_waits != 0)
        note_interrupted_wait(thread, call_in(thread));
    // After rt_sigreturn the result is any value that rax held.
    if (result == SYSCALL_INTERRUPTED && static_cast<long>(thread[Reg::rax]) != result) {
        thread.pc -= kSyscallLength;
    } else {
        thread[Reg::rax] = result;
    }
}

bool call_vdso(Runtime& runtime, Thread& thread) {
    Address return_address = 0;
    if (!read_guest(thread[Reg::rsp], return_address)) return false;
    const Syscall call{runtime.vdso.call_at(thread.pc).value_or(-1),
                       {thread[Reg::rdi], thread[Reg::rsi], thread[Reg::rdx]}};
    const std::optional<long> repeated =
        runtime.repeatable ? runtime.clock.handle(call) : std::nullopt;
    thread[Reg::rax] =
        repeated ? *repeated : sys(call.number, call.args[0], call.args[1], call.args[2]);
    if (static_cast<long>(thread[Reg::rax]) == -EFAULT) return false;
    thread[Reg::rsp] += sizeof return_address;
    thread.pc = return_address;
    return true;
}

}  // namespace branchfuzz::runtime
