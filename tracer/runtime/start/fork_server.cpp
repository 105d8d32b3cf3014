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

abi::ForkObstacle find_obstacle(const Runtime& runtime) {
    if (runtime.fork_obstacle != abi::ForkObstacle::none) return runtime.fork_obstacle;
    siginfo_t child{};
    if (sys(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr) !=
        -ECHILD) {
        return abi::ForkObstacle::children;
    }
    return serve::input_was_read_at_start(runtime.channel) ? abi::ForkObstacle::input_read
                                                           : abi::ForkObstacle::none;
}

}  // namespace

void serve_forks(Runtime& runtime, Thread& thread) {
    abi::Channel& channel = runtime.channel;
    runtime.fork_point = 0;
    if (const auto obstacle = find_obstacle(runtime); obstacle != abi::ForkObstacle::none) {
        serve::decline_to_fork(channel, obstacle);
    }
    runtime.log(thread, LogRecord::Kind::interrupt, thread.pc);
    runtime.write_packets(thread);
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
            serve::await_run(channel.control, run);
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
