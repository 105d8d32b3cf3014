#include "tracer/serve/server.h"

#include <sys/prctl.h>

#include <memory>

#include "tracer/serve/refuse.h"

namespace branchfuzz::serve {

Server::Server(abi::Channel& channel)
    : channel_(channel), workspace_(channel), served_(channel.control.requested) {
    sys(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
    channel.control.phase = abi::Phase::ready;
    abi::ring(channel.control.doorbell);
}

void Server::begin_run() {
    abi::Control& control = channel_.control;
    while (control.requested == served_) abi::wait_while(control.requested, served_);
    served_ = control.requested;
    std::construct_at(&control.run);
    workspace_.prepare({channel_.input(), control.input_size});
}

void Server::end_run() {
    abi::Control& control = channel_.control;
    if (!control.run.input_touched) control.run.input_touched = workspace_.input_was_read();
    control.completed = served_;
    abi::ring(control.doorbell);
}

void decline_to_fork(abi::Channel& channel, abi::ForkObstacle obstacle) {
    channel.control.fork_obstacle = obstacle;
    for (;;) sys(SYS_exit_group, 0);
}

bool input_was_read_at_start(const abi::Channel& channel) {
    struct stat status{};
    sys(SYS_stat, channel.settings.input_path.c_str(), &status);
    return channel.control.run.input_touched || status.st_atim.tv_sec > status.st_mtim.tv_sec;
}

void check_started(abi::Channel& channel, long result) {
    if (result >= 0) return;
    refuse(channel, {"cannot start a run: ", error_text(result),
                     ".\nFree some memory, raise `ulimit -u`, or use fewer workers (-j)."});
}

}  // namespace branchfuzz::serve
