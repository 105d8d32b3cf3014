#include "tracer/runtime/start/fork_server.h"

#include <sys/wait.h>

#include <cerrno>
#include <memory>

#include "tracer/abi/harness.h"
#include "tracer/runtime/guest/signal_capture.h"
#include "tracer/runtime/guest/syscalls.h"
#include "tracer/runtime/snapshot/start_up.h"
#include "tracer/serve/children.h"

namespace branchfuzz::runtime {
namespace {

using Preparation = serve::Server::Preparation;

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

void ForkServer::reach_entry(Thread& thread) {
    runtime_.fork_point = 0;
    check_forkable(runtime_);
    if (channel_.settings.reuse != abi::Reuse::none) {
        pid_ = thread.tid;
        main_thread_.fix(serve::fixed_run_id(channel_).value_or(pid_), thread.tid_address);
        return;
    }
    end_start_up_trace(runtime_, thread);
    serve(thread);
}

long ForkServer::make_call(Thread& thread, Perform perform) {
    Syscall call = call_in(thread);
    // What a crash handler does decides how a run ends, so each run must do it.
    const bool is_in_crash_handler = thread.handled_crash.is_active();
    if (phase_ == Phase::starting && runtime_.fork_point == 0 &&
        (is_in_crash_handler || !can_share(runtime_, call))) {
        check_forkable(runtime_);
        serve(thread);
    }
    const auto is_next_input = [&] {
        return call.number == abi::kNextInputCall && channel_.settings.harness;
    };
    if (is_next_input() && call.args[2] != 0) {
        if (phase_ == Phase::persistent) call_harness_again(thread);
        if (phase_ != Phase::persistent) call = {SYS_exit_group, {}};
    }
    while (phase_ == Phase::restoring && effect_of(call) == Effect::exits && !is_in_crash_handler) {
        restart_from_snapshot(thread, static_cast<int>(call.args[0]));
        call = call_in(thread);
    }
    if (is_next_input()) return give_input(call);
    main_thread_.correct(call, pid_);
    // A static program's C library starts after the entry point.
    if (call.number == SYS_set_tid_address && is_starting() && main_thread_.is_fixed()) {
        perform(runtime_, thread, call);
        return main_thread_.known();
    }
    if (phase_ != Phase::restoring) return perform(runtime_, thread, call);

    const Effect effect = effect_of(call);
    const Snapshot::Verdict verdict = snapshot_.prepare_for(runtime_, call, effect);
    if (!verdict.can_undo) spoil(call.number);
    const long result = verdict.result ? *verdict.result : perform(runtime_, thread, call);
    if (verdict.can_undo && !snapshot_.note_result(effect, result)) spoil(call.number);
    return result;
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): each phase but `single` has a server
/// Returns only in a fork, which is about to make a run.
void ForkServer::serve(Thread& thread) {
    const abi::Reuse reuse = channel_.settings.reuse;
    runtime_.translator.regions().discover_all(runtime_.own_memory);
    if (reuse == abi::Reuse::snapshot && !snapshot_.capture(runtime_, thread))
        serve::decline_to_fork(channel_, abi::ForkObstacle::descriptors);

    // The server takes no signal, and must be able to wait for a child whatever the guest has set.
    const std::uint64_t all = ~kCpuSignals;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &all, nullptr, sizeof all);
    const SignalAction& on_child = (*thread.signals.actions)[SIGCHLD];
    const bool guest_changed_sigchld = on_child.handler != kDefaultAction || on_child.flags != 0;
    install_action(SIGCHLD, {});

    clock_at_start_ = runtime_.shared.run.clock.elapsed;
    readings_at_start_ = runtime_.shared.run.clock.readings;
    entropy_at_start_ = runtime_.shared.run.entropy.drawn;
    open_files_.emplace(channel_, 0);
    server_.emplace(channel_);
    for (;;) {
        begin_run(Preparation::whole_folder);
        open_files_->restore_flags();
        const pid_t run = serve::fork_run(channel_, thread.tid_address, !main_thread_.is_fixed());
        if (run == 0) break;
        serve::check_started(channel_, run);
        if (reuse == abi::Reuse::none) serve::await_run(channel_, run);
        const bool ended_in_run = reuse == abi::Reuse::none || serve::await_runs(channel_, run);
        runtime_.shared.notes.apply(runtime_.translator, channel_.modules);
        if (ended_in_run) server_->end_run();
    }

    runtime_.translator.start_noting();
    pid_ = thread.tid = static_cast<pid_t>(sys(SYS_gettid));
    thread.signals.taken = 0;
    thread.signal_waits = 0;
    start_reuse(thread);
    if (guest_changed_sigchld) install_action(SIGCHLD, on_child);
    set_guest_mask(thread, thread.signals.blocked);
}

void ForkServer::start_reuse(Thread& thread) {
    const abi::Reuse reuse = channel_.settings.reuse;
    code_at_start_ = runtime_.cache.offset_here();
    if (reuse == abi::Reuse::none || !server_->move_descriptors(Descriptors::kOwnStart)) {
        phase_ = Phase::single;
        server_.reset();
        if (reuse == abi::Reuse::snapshot) count_spoiled(abi::SnapshotReport::kTooLarge);
    } else if (reuse == abi::Reuse::persistent) {
        phase_ = Phase::persistent;
    } else {
        phase_ = Phase::restoring;
        if (!snapshot_.start(thread)) spoil(abi::SnapshotReport::kTooLarge);
    }
}

void ForkServer::begin_run(Preparation preparation) {
    server_->begin_run(preparation);
    if (phase_ != Phase::persistent) open_files_->rewind();
    RunState& state = runtime_.shared.run;
    if (runtime_.writes_packets) std::construct_at(&state.stream);
    if (phase_ != Phase::persistent) {
        std::construct_at(&state.clock, clock_at_start_, readings_at_start_);
        runtime_.file_dates.begin_run(clock_at_start_);
        state.entropy.drawn = entropy_at_start_;
    }
    channel_.control.run_start = run_start_ = abi::now();
}

/// In a reused process, whose run has ended well.
void ForkServer::end_run(int status) {
    abi::Control& control = channel_.control;
    const std::int64_t duration = serve::RunTimer(control, run_start_).own_time();
    // The server has just found it too slow, and will see it end.
    if (!control.run_start.compare_exchange_strong(run_start_, 0)) sys(SYS_exit_group, status);
    control.run.wait_status = W_EXITCODE(status & 0xff, 0);
    control.run.duration = duration;
    server_->end_run();
}

void ForkServer::restart_from_snapshot(Thread& thread, int status) {
    // Generated code is translated anew in each run, and only a new fork frees that.
    constexpr std::uint32_t kMostNewCode = 32 << 20;
    const Preparation preparation = snapshot_.has_changed_files() ? Preparation::whole_folder
                                    : channel_.settings.harness   ? Preparation::nothing
                                                                  : Preparation::input_file;
    end_run(status);
    if (runtime_.cache.offset_here() - code_at_start_ > kMostNewCode ||
        !snapshot_.restore(runtime_, thread)) {
        count_spoiled(abi::SnapshotReport::kNotRestored);
        sys(SYS_exit_group, 0);
    }
    ++channel_.control.snapshots.restored_runs;
    begin_run(preparation);
}

/// Ends the run and begins the next, or leaves the phase `single`.
void ForkServer::call_harness_again(Thread& thread) {
    input_bytes_ += serve::Server::input_of(channel_).size();
    const bool has_forked = runtime_.started_process && sys(SYS_getpid) != pid_;
    if (!abi::may_persist(++runs_, input_bytes_) || has_forked) {
        phase_ = Phase::single;
        return;
    }
    end_run(0);
    begin_run(Preparation::nothing);
    channel_.control.run.runs_before = runs_;
    thread.log_cursor = {};
}

// NOLINTEND(bugprone-unchecked-optional-access)

void ForkServer::spoil(long cause) {
    phase_ = Phase::single;
    snapshot_.abandon();
    server_.reset();
    count_spoiled(cause);
}

void ForkServer::count_spoiled(long cause) {
    ++channel_.control.snapshots.spoiled_runs;
    channel_.control.snapshots.cause = static_cast<std::int32_t>(cause);
}

long ForkServer::give_input(const Syscall& call) {
    const std::span<const std::uint8_t> input = serve::Server::input_of(channel_);
    const std::size_t size = std::min<std::size_t>(input.size(), call.args[1]);
    channel_.control.run.input_touched = true;
    return write_guest(call.args[0] - size, input.data(), size) ? static_cast<long>(size) : -EFAULT;
}

}  // namespace branchfuzz::runtime
