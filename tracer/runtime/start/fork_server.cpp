#include "tracer/runtime/start/fork_server.h"

#include <sys/wait.h>

#include <cerrno>
#include <memory>

#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/serve/children.h"
#include "tracer/serve/open_files.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime {
namespace {

void check_forkable(Runtime& runtime) {
    if (runtime.started_thread) serve::decline_to_fork(runtime.channel, abi::ForkObstacle::threads);
    siginfo_t child{};
    if (sys(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr) !=
        -ECHILD) {
        serve::decline_to_fork(runtime.channel, abi::ForkObstacle::children);
    }
    serve::check_forkable(runtime.channel, 0);
}

void end_start_up_trace(Runtime& runtime, Thread& thread) {
    runtime.write_packets(thread, false);
    // If the loader is covered, its last jump waits to hear where it has led.
    if (thread.log_cursor.undecided.head != 0 && runtime.translator.enter(thread.pc, {}).covered)
        runtime.log(thread, LogRecord::Kind::arrive, thread.pc);
    runtime.log(thread, LogRecord::Kind::interrupt, thread.pc);
    runtime.write_packets(thread);
}

}  // namespace

void serve_forks(Runtime& runtime, Thread& thread) {
    abi::Channel& channel = runtime.channel;
    runtime.fork_point = 0;
    check_forkable(runtime);
    end_start_up_trace(runtime, thread);
    runtime.translator.regions().discover_all(runtime.own_memory);

    // The server takes no signal, and must be able to wait for a child whatever the guest has set.
    const std::uint64_t all = ~kCpuSignals;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, nullptr, sizeof all);
    const SignalAction& on_child = (*thread.signals.actions)[SIGCHLD];
    const bool guest_changed_sigchld = on_child.handler != kDefaultAction || on_child.flags != 0;
    install_action(SIGCHLD, {});

    const std::int64_t elapsed = runtime.shared.run.clock.elapsed;
    const std::uint64_t drawn = runtime.shared.run.entropy.drawn;
    const serve::OpenFiles open_files(0);
    {
        serve::Server server(channel);
        for (;;) {
            server.begin_run();
            open_files.rewind();
            std::construct_at(&runtime.shared.run);
            runtime.shared.run.clock.elapsed = elapsed;
            runtime.shared.run.entropy.drawn = drawn;

            const pid_t run = serve::fork_run(channel, thread.tid_address);
            if (run == 0) break;
            serve::check_started(channel, run);
            serve::await_run(channel, run);
            runtime.shared.notes.apply(runtime.translator, channel.modules);
            server.end_run();
        }
    }

    runtime.translator.start_noting();
    thread.tid = static_cast<pid_t>(sys(SYS_gettid));
    thread.signals.taken = 0;
    thread.signal_waits = 0;
    if (guest_changed_sigchld) install_action(SIGCHLD, on_child);
    set_guest_mask(thread, thread.signals.blocked);
}

}  // namespace branchfuzz::runtime
