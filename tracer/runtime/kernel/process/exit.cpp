#include "tracer/runtime/kernel/process/exit.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "tracer/runtime/kernel/host_calls.h"
#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/signals/delivery.h"
#include "tracer/runtime/kernel/threads/futex.h"
#include "tracer/runtime/kernel/time/time_calls.h"
#include "tracer/serve/panic.h"

namespace branchfuzz::runtime {
namespace {

/// While a process does nothing but wait for a child, that child's sleeps can be skipped.
long block_for_child(Call& call) {
    ProcessRecord* const own =
        call.kernel.run().processes.find(static_cast<pid_t>(sys(SYS_getpid)));
    const bool is_passive = own != nullptr && call.kernel.scheduler().threads().size() == 1;
    if (is_passive) own->awaits_child = true;
    const long result = pass_blocking(call);
    if (is_passive) own->awaits_child = false;
    return result;
}

/// Linux sends one SIGCHLD for children that happen to end together. So that a handler runs equally
/// often in every run, the others' come when they are reaped, as if they had ended only then.
void send_missed_signal(Call& call, pid_t child) {
    Kernel& kernel = call.kernel;
    while (call.thread.host->has_mail()) kernel.catch_up(*call.thread.host);
    int status = 0;
    if ((call.args[2] & (__WCLONE | __WALL)) != 0 ||
        (call.args[1] != 0 && !read_guest(call.args[1], status)) ||
        (!WIFEXITED(status) && !WIFSIGNALED(status)))
        return;
    if (int& announced = kernel.facts().announced_children; announced > 0) {
        --announced;
        return;
    }
    siginfo_t info{};
    info.si_signo = SIGCHLD;
    info.si_code = WIFEXITED(status) ? CLD_EXITED : CLD_KILLED;
    info.si_status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
    info.si_pid = child;
    info.si_uid = static_cast<uid_t>(sys(SYS_getuid));
    kernel.signals().send(kernel, info, 0);
}

long await_child(Call& call) {
    if ((call.args[2] & WNOHANG) != 0) return pass(call);
    if (may_block(call)) return block_for_child(call);
    call.args[2] |= WNOHANG;
    const long result = pass(call);
    return result != 0 ? result : wait_for(call, Wait::For::change, kRestartable);
}

}  // namespace

long end_process(Kernel& kernel, int status) {
    let_next_process_start(kernel);
    serve::note_exit(kernel.channel(), status);
    if (!report_handled_crash(kernel) && kernel.supervisor().restart_at_exit(kernel, status))
        return kNoResult;
    kernel.cpu().note_end(kernel);
    if (kernel.run().processes.has_others()) {
        for (Thread* thread : kernel.scheduler().threads())
            threads::release_futexes(kernel, *thread);
    }
    kernel.clock().add_children_time(kernel.facts().cpu_time);
    if (ProcessRecord* const own = kernel.run().processes.find(static_cast<pid_t>(sys(SYS_getpid))))
        own->inheritance.cpu_time = kernel.facts().cpu_time;
    // Else the lock stays held, so that no other thread is writing its trace when the process ends.
    if (kernel.borrows_memory()) {
        kernel.space().unlock();
    } else {
        kernel.cpu().leave_program();
    }
    return sys(SYS_exit_group, status);
}

long end_thread(Kernel& kernel, Thread& thread, int status) {
    if (thread.tid == kernel.facts().id) kernel.facts().exit_status = status;
    if (kernel.scheduler().threads().size() == 1)
        return end_process(kernel, kernel.facts().exit_status);

    report_handled_crash(kernel, thread);
    const bool is_real = kernel.scheduler().has_real_threads();
    if (is_real) {
        // Signals for the process that this task has received must not end with it.
        do {
            kernel.catch_up(*thread.host);
            set_host_mask(~std::uint64_t{0});
        } while (thread.host->has_mail());
    }
    threads::release_futexes(kernel, thread);
    kernel.scheduler().remove(thread);
    kernel.signals().forget_thread(kernel, thread);
    if (!is_real) return kNoResult;

    thread.host->close_timers();
    std::atomic<bool>& is_free = AddressSpace::slot_of(*thread.host).is_free;
    kernel.space().release(thread);
    kernel.space().unlock();
    release_and_exit(&is_free, kernel.facts().exit_status);
}

namespace process {

long exit(Call& call) {
    return end_thread(call.kernel, call.thread, call.number_at(0));
}

long exit_group(Call& call) {
    return end_process(call.kernel, call.number_at(0));
}

bool ends_process(const Call& call) {
    return call.number == SYS_exit_group ||
           (call.number == SYS_exit && call.kernel.scheduler().threads().size() == 1);
}

long wait4(Call& call) {
    const long result = await_child(call);
    if (result == 0) let_next_process_start(call.kernel);
    const ProcessRecord* const child = call.kernel.run().processes.find(static_cast<pid_t>(result));
    if (child == nullptr || !call.kernel.is_repeatable()) return result;
    send_missed_signal(call, child->id);
    // Linux's figures are the runtime's, and differ from run to run.
    return reply(call.args[3], rusage{.ru_utime = time::to_timeval(child->inheritance.cpu_time)},
                 result);
}

long waitid(Call& call) {
    let_next_process_start(call.kernel);
    if ((call.args[3] & WNOHANG) != 0) return pass(call);
    if (may_block(call)) return block_for_child(call);
    siginfo_t child{};
    const long result = sys(SYS_waitid, call.args[0], call.args[1], &child,
                            call.args[3] | WNOHANG | WNOWAIT, nullptr);
    return result != 0 || child.si_pid != 0 ? pass(call)
                                            : wait_for(call, Wait::For::change, kRestartable);
}

}  // namespace process
}  // namespace branchfuzz::runtime
