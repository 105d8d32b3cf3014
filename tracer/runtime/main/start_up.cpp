#include "tracer/runtime/main/start_up.h"

#include "tracer/runtime/kernel/process/exit.h"
#include "tracer/runtime/kernel/snapshot/snapshot.h"
#include "tracer/serve/endpoint.h"

namespace branchfuzz::runtime {

namespace {

/// Whether it is one of the ways in which a daemon leaves its parent, or arranges to hear from its
/// workers. A fork has the same session and group.
bool detaches(const Call& call) {
    if (call.number == SYS_fcntl && call.number_at(1) == F_SETOWN) {
        // A run would not get the signals of a socket that we talk to.
        const int fd = call.number_at(0);
        return !serve::listening_name(fd) && !call.kernel.run().connection.is_on(call.kernel, fd);
    }
    return call.number == SYS_setsid || call.number == SYS_setpgid || call.number == SYS_kill;
}

}  // namespace

Undo undo_in_start_up(const Call& call, bool may_detach) {
    return may_detach && detaches(call) ? Undo::nothing : call.undo();
}

bool is_milestone(const Call& call, Undo undo) {
    return undo == Undo::opening || undo == Undo::files || undo == Undo::children ||
           undo == Undo::unknown || call.number == SYS_accept || call.number == SYS_accept4;
}

void StartUp::begin() {
    start_time_ = abi::now();
    first_file_milestone_ = 0;
    times_executed_ = 0;
    output_.start();
}

std::int64_t StartUp::time_taken(const abi::Channel& channel) const {
    const abi::RunReport& report = channel.control.run;
    return std::max<std::int64_t>(abi::now() - start_time_ - report.excused, 0) + report.skipped;
}

bool StartUp::ends_before(const Call& call, Feed::Use use, Candidate candidate) {
    const std::string_view reason = reason_to_end(call, use, candidate);
    if (reason.empty()) return false;
    abi::Text<512>& place = call.kernel.channel().control.snapshots.place;
    if (use != Feed::Use::none && call.kernel.channel().settings.harness) {
        place.assign("before the harness gets its input");
        return true;
    }
    place.assign("before a call to ");
    for (const std::string_view part : {call.name().view(), std::string_view(", "), reason})
        place.append(part);
    return true;
}

/// In words that go on from the call's name; empty if there is none.
std::string_view StartUp::reason_to_end(const Call& call, Feed::Use use, Candidate candidate) {
    if (use != Feed::Use::none) return "its first use of the input";
    if (call.thread.wait.is_retry) return {};
    if (candidate.is_loaded && !call.kernel.is_repeatable())
        return "its first, so that each run has its own times and random numbers";
    if (candidate.is_loaded && !candidate.is_launcher && !candidate.may_detach &&
        process::ends_process(call))
        return "with which it ends, not having used the input";
    if (output_.is_nearly_full()) return "its first after a megabyte of output";

    if (!candidate.may_detach && output_.would_be_lost_by(call)) return "which closes its output";

    const Undo undo = undo_in_start_up(call, candidate.may_detach);
    // A launcher whose child is to serve is never forked.
    const abi::Channel& channel = call.kernel.channel();
    const bool stays_behind = candidate.is_launcher && !channel.settings.followed_program.empty() &&
                              channel.control.snapshot_before == 0;
    if (!stays_behind && (undo == Undo::impossible || !Snapshot::can_hold(call)))
        return "whose effect a snapshot cannot hold";
    if (!is_milestone(call, undo)) return {};
    const std::uint32_t milestone = call.kernel.run().processes.pass_milestone();
    if (first_file_milestone_ == 0 && (undo == Undo::files || undo == Undo::children))
        first_file_milestone_ = milestone;
    const std::uint32_t limit = channel.control.snapshot_before;
    if (limit == 0 || milestone < limit) return {};
    return undo == Undo::children
               ? "whose child uses the input, or is still there when that is used"
               : "which makes something that runs cannot share";
}

bool StartUp::is_followed(const abi::Channel& channel, std::string_view program) {
    const abi::Settings& settings = channel.settings;
    return channel.control.phase == abi::Phase::starting &&
           settings.reuse == abi::Reuse::snapshot && program == settings.followed_program.view() &&
           times_executed_++ == settings.followed_after;
}

bool StartUp::is_stood_in_for(const abi::Survey& survey, std::string_view program) {
    return program == survey.stand_in.program.view() && times_executed_++ == survey.stand_in.after;
}

void move_snapshot(abi::Channel& channel, std::uint32_t milestone) {
    // What was inherited through an execve has no milestone. Each move must be to an earlier place.
    std::uint32_t& limit = channel.control.snapshot_before;
    if (limit == 1) return;
    limit = std::clamp(milestone, 1U, limit - 1);
    channel.control.wants_restart = true;
}

void announce_end(abi::Channel& channel) {
    channel.control.phase = abi::Phase::ended;
    abi::ring(channel.control.doorbell);
}

void give_up_start_up(Kernel& kernel) {
    if (const pid_t first = kernel.run().processes.first_id(); first != sys(SYS_getpid))
        sys(SYS_kill, first, SIGKILL);
    // The warden waits for all of a daemon's processes.
    if (abi::Channel& channel = kernel.channel(); channel.settings.endpoint) announce_end(channel);
    for (;;) sys(SYS_exit_group, 0);
}

void start_again_before(Kernel& kernel, std::uint32_t milestone) {
    move_snapshot(kernel.channel(), milestone);
    give_up_start_up(kernel);
}

}  // namespace branchfuzz::runtime
