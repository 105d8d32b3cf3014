#include "tracer/serve/server.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>
#include <memory>

#include "tracer/serve/memory_map.h"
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
    if (position_ == 0) {
        while (control.requested == served_) abi::wait_while(control.requested, served_);
        served_ = control.requested;
        counts_used_ = 0;
        time_used_ = 0;
    }
    std::construct_at(&control.run);
    const std::uint32_t start = position_ == 0 ? 0 : control.input_ends[position_ - 1];
    workspace_.prepare({channel_.input() + start, control.input_ends[position_] - start});
}

void Server::end_run() {
    abi::Control& control = channel_.control;
    if (!control.run.input_touched) control.run.input_touched = workspace_.input_was_read();
    if (set_aside()) return;
    position_ = 0;
    control.completed = served_;
    abi::ring(control.doorbell);
}

/// Makes room for the batch's next run, if there is to be one.
bool Server::set_aside() {
    // The engine must get to look at its clock.
    constexpr std::int64_t kLongestBatch = 100 * abi::kMillisecond;
    abi::Control& control = channel_.control;
    const abi::RunReport& run = control.run;
    const std::uint32_t counts = channel_.edges.size();
    time_used_ += run.duration;
    const bool exited =
        WIFEXITED(run.wait_status) && !run.crashed && !run.timed_out && !control.refused;
    if (!exited || position_ + 1 >= std::min<std::size_t>(control.batch_size, abi::kLargestBatch) ||
        time_used_ > kLongestBatch || counts_used_ + counts > channel_.earlier_counts.size()) {
        return false;
    }
    std::uint32_t* const counters = channel_.edges.counters.data();
    std::memcpy(&channel_.earlier_counts[counts_used_], counters, counts * sizeof *counters);
    std::memset(counters, 0, counts * sizeof *counters);
    control.earlier[position_] = {run.wait_status, run.input_touched, run.duration, counts_used_,
                                  counts};
    control.earlier_size = ++position_;
    counts_used_ += counts;
    return true;
}

void decline_to_fork(abi::Channel& channel, abi::ForkObstacle obstacle) {
    channel.control.fork_obstacle = obstacle;
    for (;;) sys(SYS_exit_group, 0);
}

void check_forkable(abi::Channel& channel, pid_t pid) {
    const Workspace workspace(channel);
    if (channel.control.run.input_touched || workspace.input_was_read()) {
        decline_to_fork(channel, abi::ForkObstacle::input_read);
    }
    if (workspace.fingerprint() != channel.control.first_fingerprint) {
        decline_to_fork(channel, abi::ForkObstacle::files);
    }
    MemoryMap map(pid);
    while (const auto mapping = map.next()) {
        const bool is_channel = pid == 0 && mapping->contains(abi::to_word(&channel));
        if (mapping->shared && mapping->writable && !is_channel) {
            decline_to_fork(channel, abi::ForkObstacle::shared_memory);
        }
    }
}

void check_started(abi::Channel& channel, long result) {
    if (result >= 0) return;
    refuse(channel, {"cannot start a run: ", error_text(result),
                     ".\nFree some memory, raise `ulimit -u`, or use fewer workers (-j)."});
}

}  // namespace branchfuzz::serve
