#include "tracer/process/warden/native_server.h"

#include <elf.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

#include "tracer/process/warden/hardware_support.h"
#include "tracer/process/warden/native_run.h"
#include "tracer/serve/children.h"
#include "tracer/serve/open_files.h"
#include "tracer/serve/refuse.h"
#include "tracer/serve/server.h"

namespace branchfuzz::warden {
namespace {

/// Waits for a stop. If the task has ended instead, so does the server, with the same status.
int await_stop(Tracee tracee) {
    int status = 0;
    if (waitpid(tracee.tid(), &status, __WALL) < 0) _exit(1);
    if (!WIFSTOPPED(status)) _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
    return status;
}

/// Returns the program, stopped before its first instruction.
Tracee execute(abi::Channel& channel, const Command& command) {
    Filter filter;
    NativeRun::add_rules(filter);
    if (channel.settings.function.is_on) NativeFunction::add_rules(filter);
    if (channel.launch.hardware_traced) stop_before_changes(filter);
    const pid_t pid = serve::fork_run(channel);
    serve::check_started(channel, pid);
    if (pid == 0) {
        if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) {
            serve::refuse(channel, {"cannot use ptrace: ", serve::error_text(-errno),
                                    ".\nCrashes are confirmed with it. Allow it in the container "
                                    "or in kernel.yama.ptrace_scope, and use no debugger."});
        }
        filter.install();
        if (channel.launch.hardware_traced) {
            // Its execve is such a change, and would fail unless the supervisor is ready for it.
            kill(static_cast<pid_t>(abi::sys(SYS_getpid)), SIGSTOP);
        }
        command.execute_natively();
    }
    const Tracee tracee(pid);
    await_stop(tracee);
    tracee.follow_everything();
    while (channel.launch.hardware_traced) {
        tracee.resume();
        if (event_of(await_stop(tracee)) == PTRACE_EVENT_EXEC) break;
    }
    return tracee;
}

void run_to_entry(abi::Channel& channel, Tracee tracee) {
    std::uint64_t entry = 0;
    std::uint8_t original = 0;
    for (int status = PTRACE_EVENT_EXEC << 16;; status = await_stop(tracee)) {
        const int event = event_of(status);
        if (event == PTRACE_EVENT_EXEC) {
            entry = tracee.auxiliary_value(AT_ENTRY);
            original = tracee.exchange_byte(entry, kBreakpoint);
        } else if (event != 0 && event != PTRACE_EVENT_EXIT && event != PTRACE_EVENT_SECCOMP) {
            serve::decline_to_fork(channel, event == PTRACE_EVENT_CLONE
                                                ? abi::ForkObstacle::threads
                                                : abi::ForkObstacle::children);
        } else if (event == 0 && WSTOPSIG(status) == SIGSEGV && tracee.registers().rip == entry) {
            break;
        }
        tracee.resume(event == 0 ? WSTOPSIG(status) : 0);
    }
    tracee.exchange_byte(entry, original);
    serve::check_forkable(channel, tracee.tid());
}

/// A copy of the program, held at its entry point.
class HeldProgram {
public:
    HeldProgram(abi::Channel& channel, Tracee tracee)
        : channel_(channel), tracee_(tracee), at_entry_(tracee.registers()) {
        if (syscall_at_ == 0) serve::decline_to_fork(channel_, abi::ForkObstacle::none);
        const std::uint64_t scratch = at_entry_.rsp - 512;
        if (call(SYS_prctl, PR_GET_TID_ADDRESS, scratch, 0) == 0)
            tid_address_ = tracee.read_word(scratch);
    }

    /// Returns a new copy, stopped at the entry point. It is this process's child.
    [[nodiscard]] Tracee fork() const {
        const std::uint64_t tid_flags =
            tid_address_ != 0 ? CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID : 0;
        const long pid = call(SYS_clone, CLONE_PARENT | SIGCHLD | tid_flags, 0, tid_address_);
        serve::check_started(channel_, pid);
        const Tracee child(static_cast<pid_t>(pid));
        await_stop(child);
        child.set_registers(at_entry_);
        return child;
    }

private:
    [[nodiscard]] long call(long number, std::uint64_t first, std::uint64_t second,
                            std::uint64_t fourth) const {
        tracee_.set_registers(
            Tracee::set_to_call(at_entry_, syscall_at_, number, {first, second, 0, fourth}));
        // Other stops are the fork's event, and signals that runs have sent to their process group.
        for (int status = 0; WSTOPSIG(status) != SIGTRAP || event_of(status) != 0;) {
            tracee_.step();
            status = await_stop(tracee_);
        }
        return static_cast<long>(tracee_.registers().rax);
    }

    abi::Channel& channel_;
    Tracee tracee_;
    user_regs_struct at_entry_;
    /// The vDSO has one, so the program's own code stays untouched.
    std::uint64_t syscall_at_ = tracee_.find_syscall_instruction();
    std::uint64_t tid_address_ = 0;
};

template <typename Start>
[[noreturn]] void serve_runs(abi::Channel& channel, const serve::OpenFiles& open_files,
                             Start start) {
    serve::Server server(channel);
    for (std::optional<NativeRun> run;;) {
        server.begin_run(run ? serve::Server::Preparation::input_file
                             : serve::Server::Preparation::whole_folder);
        if (!run) {
            open_files.put_back();
            run.emplace(channel, start());
        }
        if (!run->supervise()) run.reset();
        server.end_run();
    }
}

}  // namespace

void serve_natively(abi::Channel& channel, const Command& command) {
    if (!channel.settings.fork_server)
        serve_runs(channel, {channel, 0}, [&] { return execute(channel, command); });

    const Tracee tracee = execute(channel, command);
    run_to_entry(channel, tracee);
    const HeldProgram program(channel, tracee);
    serve_runs(channel, {channel, tracee.tid()}, [&] { return program.fork(); });
}

}  // namespace branchfuzz::warden
