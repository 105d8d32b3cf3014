#include "tracer/runtime/main/takeover.h"

#include <sys/wait.h>

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/main/start_up.h"
#include "tracer/serve/children.h"
#include "tracer/serve/server.h"

namespace branchfuzz::runtime {

void take_over_target(Kernel& kernel, HostTask& host, Feed& feed) {
    abi::Channel& channel = kernel.channel();
    ProcessTable& processes = kernel.run().processes;
    ProcessFacts& facts = kernel.facts();
    if (facts.parent == 0) facts.parent = processes.to_guest(static_cast<pid_t>(sys(SYS_getppid)));
    channel.control.snapshots.is_in_child = processes.first_id() != sys(SYS_getpid);
    feed.leave_others_behind();

    const serve::File separation = serve::separate_trace(channel);
    const long server = sys(SYS_clone, SIGCHLD, 0, 0, 0);
    serve::check_started(channel, server);
    if (server == 0) {
        host.attach(host.current());
        processes.make_first(facts.id);
        return;
    }
    while (sys(SYS_wait4, server, nullptr, __WALL, nullptr) == -EINTR) {
    }
    announce_end(channel);
    for (;;) sys(SYS_exit_group, 0);
}

}  // namespace branchfuzz::runtime
