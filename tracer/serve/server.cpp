#include "tracer/serve/server.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstring>
#include <memory>

#include "tracer/serve/memory_map.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::serve {

Server::Server(abi::Channel& channel, const Workspace::Keeper* keeper)
    : channel_(channel), workspace_(channel, keeper) {
    sys(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
    channel.control.phase = abi::Phase::ready;
    abi::ring(channel.control.doorbell);
}

void Server::begin_run(Preparation preparation) {
    abi::Control& control = channel_.control;
    const std::uint32_t served = control.completed;
    while (control.requested == served) abi::wait_while(control.requested, served);
    std::construct_at(&control.run);
    if (preparation == Preparation::whole_folder) workspace_.prepare(file_of(channel_));
    if (preparation == Preparation::input_file) workspace_.write_input(file_of(channel_));
}

std::span<const std::uint8_t> Server::input_of(abi::Channel& channel) {
    const abi::Control& control = channel.control;
    const std::uint32_t position = control.batch.position % abi::kLargestBatch;
    const std::uint32_t start = position == 0 ? 0 : control.input_ends[position - 1];
    return {channel.input() + start, control.input_ends[position] - start};
}

std::span<const std::uint8_t> Server::file_of(abi::Channel& channel) {
    const abi::FunctionSettings& function = channel.settings.function;
    if (!function.has_data()) return input_of(channel);
    return std::span(function.lead_in)
        .first(std::min<std::size_t>(function.lead_in_size, function.lead_in.size()));
}

void Server::end_run() {
    abi::Control& control = channel_.control;
    if (!control.run.input_touched) control.run.input_touched = workspace_.input_was_read();
    if (set_aside()) return;
    control.batch = {};
    control.completed = control.requested.load();
    abi::ring(control.doorbell);
}

/// Makes room for the batch's next run, if there is to be one.
bool Server::set_aside() {
    // The engine must get to look at its clock.
    constexpr std::int64_t kLongestBatch = 100 * abi::kMillisecond;
    abi::Control& control = channel_.control;
    const abi::RunReport& run = control.run;
    abi::BatchCursor& batch = control.batch;
    const std::uint32_t counts = channel_.edges.size();
    batch.time_used += run.duration - run.skipped;
    const bool exited = WIFEXITED(run.wait_status) && !run.crashed && !run.timed_out &&
                        run.memory_error_rank == 0 && control.start_up_error_rank == 0 &&
                        !control.refused && !control.wants_restart &&
                        !channel_.settings.is_crash_status[WEXITSTATUS(run.wait_status)];
    if (!exited ||
        batch.position + 1 >= std::min<std::size_t>(control.batch_size, abi::kLargestBatch) ||
        batch.time_used > kLongestBatch ||
        batch.counts_used + counts > channel_.earlier_counts.size()) {
        return false;
    }
    std::uint32_t* const counters = channel_.edges.counters.data();
    std::memcpy(&channel_.earlier_counts[batch.counts_used], counters, counts * sizeof *counters);
    std::memset(counters, 0, counts * sizeof *counters);
    control.earlier[batch.position] = {run.wait_status, run.input_touched, run.has_threads,
                                       run.duration,    run.skipped,       batch.counts_used,
                                       counts};
    control.earlier_size = ++batch.position;
    batch.counts_used += counts;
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
    if (channel.control.has_ipc_objects) decline_to_fork(channel, abi::ForkObstacle::shared_memory);
    MemoryMap map(pid);
    // The translator's process has one object of its own, the channel, and several views of it.
    std::optional<std::uint64_t> object;
    while (const auto mapping = map.next()) {
        if (!mapping->shared || !mapping->writable) continue;
        if (!object) object = mapping->inode;
        if (pid != 0 || mapping->inode != *object || !mapping->path.starts_with("/SYSV"))
            decline_to_fork(channel, abi::ForkObstacle::shared_memory);
    }
}

void check_started(abi::Channel& channel, long result) {
    if (result >= 0) return;
    refuse(channel, {"cannot start a run: ", error_text(result),
                     ".\nFree some memory, raise `ulimit -u`, or use fewer workers (-j)."});
}

}  // namespace branchfuzz::serve
