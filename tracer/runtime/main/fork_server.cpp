#include "tracer/runtime/main/fork_server.h"

#include <sys/wait.h>

#include "tracer/abi/harness.h"
#include "tracer/runtime/main/takeover.h"
#include "tracer/serve/children.h"

namespace branchfuzz::runtime {
namespace {

/// Without a snapshot, the program must have made nothing before its entry point.
void check_forkable(Kernel& kernel) {
    if (kernel.scheduler().threads().size() > 1)
        serve::decline_to_fork(kernel.channel(), abi::ForkObstacle::threads);
    siginfo_t child{};
    if (sys(SYS_waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr) != -ECHILD)
        serve::decline_to_fork(kernel.channel(), abi::ForkObstacle::children);
    serve::check_forkable(kernel.channel(), 0);
}

bool has_left_a_process(Kernel& kernel) {
    while (sys(SYS_wait4, -1, nullptr, __WALL | WNOHANG, nullptr) > 0) {
    }
    return kernel.run().processes.oldest_relative().has_value();
}

}  // namespace

// NOLINTBEGIN(bugprone-unchecked-optional-access): the phases that serve have a server

void ForkServer::watch(Kernel& kernel, HostTask& host, Address entry) {
    kernel_ = &kernel;
    host_ = &host;
    cpu_.stop_once_at(entry);
    const bool has_lead_in = channel().settings.function.has_data();
    if (has_lead_in) serve::Workspace(channel()).write_input(serve::Server::file_of(channel()));
    if (channel().settings.reuse == abi::Reuse::none) return;
    snapshot_ = &kernel.space().arena().make<Snapshot>(kernel, host);
    // Only counts can be kept for a prefix, and not a trace.
    if (channel().settings.may_nest && channel().settings.execution == abi::Execution::counters)
        planner_ = &kernel.space().arena().make<PrefixPlanner>(channel());
    // Launchers check that it is not empty.
    constexpr std::array<std::uint8_t, 1> kStandIn{'\n'};
    if (is_launcher() && !has_lead_in) serve::Workspace(channel()).write_input(kStandIn);
}

void ForkServer::reach_entry(Kernel& kernel) {
    is_loaded_ = true;
    if (phase_ != Phase::starting || &kernel != kernel_ || snapshot_ != nullptr) return;
    check_forkable(kernel);
    cpu_.end_start_up_trace(host_->current());
    open_files_.emplace(channel(), 0);
    serve();
}

bool ForkServer::reach(Waypoint point, Kernel& kernel, Thread& thread) {
    if (phase_ != Phase::starting || &kernel != kernel_ ||
        feed().passage_at(point, thread) != Feed::Passage::takes_input)
        return RunSupervisor::reach(point, kernel, thread);
    if (snapshot_ == nullptr) serve::decline_to_fork(channel(), abi::ForkObstacle::input_read);
    feed().prepare_passage(kernel, thread);
    kernel.cpu().trace_interrupt(thread);
    channel().control.snapshots.place.assign("at the function that is fuzzed");
    serve();
    // The thread comes here anew, in the first run.
    return false;
}

long ForkServer::map_for_guest(Call& call) {
    if (phase_ != Phase::restoring && phase_ != Phase::spoiled) return call.row.handler(call);
    prepare_snapshot_for(call);
    for (;;) {
        const long result = call.row.handler(call);
        if (!after_call(call, result)) return result;
    }
}

std::optional<long> ForkServer::before_call(Call& call) {
    if (phase_ == Phase::starting && &call.kernel == kernel_) return before_start_up_call(call);
    if (nests_before(call)) {
        nest();
        return kNoResult;
    }
    if (const std::optional<long> result = RunSupervisor::before_call(call)) return result;
    if (phase_ == Phase::restoring || phase_ == Phase::spoiled) prepare_snapshot_for(call);
    return std::nullopt;
}

void ForkServer::prepare_snapshot_for(const Call& call) {
    if (snapshot_->prepare_for(call)) return;
    if (&call.kernel == kernel_) {
        spoil("it calls ", call.name().view());
    } else {
        is_doomed_ = true;
        snapshot_->reveal_memory();
    }
}

std::optional<long> ForkServer::before_start_up_call(Call& call) {
    if (snapshot_ == nullptr) {
        if (feed().use_by(call) != Feed::Use::none)
            serve::decline_to_fork(channel(), abi::ForkObstacle::input_read);
        return std::nullopt;
    }
    if (feed().ends_run(call)) give_up_start_up(call.kernel);
    if (!shared().start_up.ends_before(call, start_up_use_by(call),
                                       {is_launcher(), is_loaded_, feed().follows_children()}))
        return feed().follows_children() ? feed().answer(call) : std::nullopt;
    serve();
    // The call is made anew, in the first run.
    return kNoResult;
}

bool ForkServer::nests_before(Call& call) {
    if (planner_ == nullptr || phase_ != Phase::restoring || nested_after_ != 0 ||
        &call.kernel != kernel_)
        return false;
    // The second snapshot tells descriptors apart by these.
    if (planner_->has_plan() && is_milestone(call, call.undo()))
        call.kernel.run().processes.pass_milestone();
    const std::optional<std::size_t> used = feed().prefix_used(call);
    return used && planner_->reach(*used) && !is_doomed_ && !snapshot_->has_had_children() &&
           !snapshot_->obstacle() && channel().control.run.panic_status == 0 &&
           channel().control.run.memory_error_rank == 0;
}

/// Returns in a fork, which is about to make the same run again from here.
void ForkServer::nest() {
    abi::Control& control = channel().control;
    if (!control.run_start.compare_exchange_strong(run_start_, 0)) sys(SYS_exit_group, 0);
    control.snapshots.is_nested = true;
    planner_->keep_counts();
    snapshot_->abandon();
    server_.reset();
    snapshot_ = &kernel_->space().arena().make<Snapshot>(*kernel_, *host_);
    nested_after_ = mark_.processes.milestone;
    serve();
}

/// The snapshot cannot hold what was made at `milestone`.
void ForkServer::start_again(std::uint32_t milestone) {
    if (nested_after_ == 0) start_again_before(*kernel_, milestone);
    channel().control.snapshots.shuns_nesting = true;
    for (;;) sys(SYS_exit_group, 0);
}

bool ForkServer::after_call(Call& call, long result) {
    if (phase_ == Phase::starting && &call.kernel == kernel_ && snapshot_ != nullptr &&
        undo_in_start_up(call, feed().follows_children()) == Undo::unknown &&
        !abi::failed(result)) {
        start_again_before(call.kernel, call.kernel.run().processes.milestone());
    }
    if (phase_ != Phase::restoring && phase_ != Phase::spoiled)
        return RunSupervisor::after_call(call, result);

    using enum Snapshot::Aftermath;
    const Snapshot::Aftermath aftermath = snapshot_->note_result(call, result);
    if (aftermath == abandon || aftermath == abandon_and_retry)
        spoil("it calls ", call.name().view());
    heed_obstacle();
    return aftermath == retry || aftermath == abandon_and_retry;
}

void ForkServer::heed_obstacle() {
    const std::optional<std::uint32_t> milestone = snapshot_->obstacle();
    if (!milestone || channel().control.wants_restart) return;
    if (nested_after_ != 0 && *milestone >= nested_after_) {
        channel().control.snapshots.shuns_nesting = true;
    } else {
        move_snapshot(channel(), *milestone);
        channel().control.run.is_void =
            snapshot_->needs_others() && channel().control.wants_restart;
    }
}

void ForkServer::reveal_memory() {
    if (snapshot_ != nullptr) snapshot_->reveal_memory();
}

bool ForkServer::allow_write(Address address) {
    return snapshot_ != nullptr && snapshot_->allow_write(address);
}

void ForkServer::enter_child() {
    if (phase_ == Phase::starting && feed().follows_children()) {
        birth_ = kernel_->run().processes.milestone();
        return;
    }
    if (phase_ == Phase::restoring) snapshot_->abandon();
    server_.reset();
    phase_ = Phase::single;
}

bool ForkServer::hands_over(const Kernel& kernel) const {
    return phase_ == Phase::starting && (&kernel == kernel_ || feed().follows_children());
}

/// Whether the start-up has had other processes, and the snapshot may leave them behind.
bool ForkServer::has_relatives() const {
    return nested_after_ == 0 && feed().follows_children() && kernel_->run().processes.has_others();
}

/// Returns the number from which the runtime's descriptors are. What the snapshot cannot hold ends
/// the start-up instead.
int ForkServer::capture() {
    Kernel& kernel = *kernel_;
    StartUp& start_up = shared().start_up;
    const abi::Control& control = channel().control;
    // A run's report would not have these.
    if (control.run.crashed || control.run.panic_status != 0) give_up_start_up(kernel);
    if (control.has_ipc_objects && nested_after_ == 0)
        serve::decline_to_fork(channel(), abi::ForkObstacle::shared_memory);
    if (serve::Workspace(channel()).input_was_read())
        serve::decline_to_fork(channel(), abi::ForkObstacle::input_read);

    const std::optional<std::uint32_t> oldest = kernel.run().processes.oldest_relative();
    if (has_relatives() ? !feed().has_the_floor(kernel) : oldest.has_value())
        start_again(birth_ != 0 ? birth_ : oldest.value_or(0));
    if (!snapshot_->capture_files()) start_again(start_up.first_file_milestone());
    if (const auto milestone = snapshot_->capture_descriptors(start_up.output().files()))
        start_again(*milestone);
    const std::optional<int> own_start = snapshot_->room_for_own();
    if (!own_start && nested_after_ != 0) start_again(0);
    if (!own_start) serve::decline_to_fork(channel(), abi::ForkObstacle::descriptors);
    if (has_relatives()) take_over_target(kernel, *host_, feed());
    // What runs make is thus told from what the snapshot has.
    kernel.run().processes.pass_milestone();
    return *own_start;
}

/// Returns only in a fork, which is about to make a run.
void ForkServer::serve() {
    // The server takes no signal, and must be able to wait for a child whatever the guest has set.
    set_host_mask(~kCpuSignals);
    const SignalAction default_action{};
    sys(SYS_rt_sigaction, SIGCHLD, &default_action, nullptr, sizeof default_action.mask);

    powers_.take_back(*kernel_);
    if (nested_after_ == 0)
        channel().control.start_up_time = shared().start_up.time_taken(channel());
    const int own_start = snapshot_ != nullptr ? capture() : 0;
    cpu_.prepare_to_fork(*kernel_, host_->current());
    mark_ = shared().run.mark();
    feed().mark();
    server_.emplace(channel(), snapshot_ != nullptr ? &snapshot_->files() : nullptr);
    if (snapshot_ != nullptr) {
        CHECK(server_->move_descriptors(own_start));
        can_restore_ =
            snapshot_->capture_process(own_start, channel().settings.reuse == abi::Reuse::snapshot);
    }
    for (;;) {
        begin_run(Preparation::whole_folder);
        if (snapshot_ != nullptr) {
            snapshot_->prepare_fork();
        } else {
            open_files_->put_back();
        }
        channel().control.run_start = run_start_ = abi::now();
        const pid_t fork = serve::fork_run(channel());
        if (fork == 0) break;
        await_fork(fork);
    }
    enter_fork();
}

void ForkServer::await_fork(pid_t fork) {
    serve::check_started(channel(), fork);
    if (snapshot_ == nullptr) serve::await_run(channel(), fork);
    const bool ended_in_run =
        snapshot_ == nullptr || serve::await_runs(channel(), fork, nested_after_ != 0);
    if (snapshot_ != nullptr) snapshot_->note_ended_fork();
    // The first server has yet to learn the same.
    nested_after_ != 0 ? cpu_.learn_from_children() : cpu_.learn_from_fork();
    if (ended_in_run) server_->end_run();
}

void ForkServer::enter_fork() {
    Kernel& kernel = *kernel_;
    Thread& thread = host_->current();
    host_->attach(thread);
    cpu_.enter_fork();
    if (snapshot_ == nullptr) {
        phase_ = Phase::single;
        server_.reset();
        // Where ids need not repeat, each run has its own.
        if (!serve::fixed_run_id(channel())) {
            kernel.facts().parent = std::exchange(kernel.facts().id, thread.tid = host_->tid());
            if (thread.tid_address != 0) write_guest(thread.tid_address, thread.tid);
        }
    } else {
        snapshot_->enter_fork();
        phase_ = channel().settings.reuse == abi::Reuse::persistent ? Phase::persistent
                                                                    : Phase::restoring;
        if (can_restore_) snapshot_->start_tracking();
        if (phase_ == Phase::restoring && !can_restore_)
            spoil("it has too much memory for a snapshot");
        // To copy the page tables of a large program takes longer than many a run.
        channel().control.run.excused += abi::now() - run_start_;
    }
    kernel.run().processes.make_first(kernel.facts().id);
    start_guest_run();
    kernel.signals().install(kernel, SIGCHLD);
    set_host_mask(0);
}

/// Waits for the next input, and puts back what all processes of a run share.
void ForkServer::begin_run(Preparation preparation) {
    server_->begin_run(preparation);
    if (nested_after_ != 0 && !(planner_->has_prefix() && feed().can_go_on()))
        sys(SYS_exit_group, 0);
    if (preparation == Preparation::whole_folder) feed().note_sweep();
    cpu_.begin_trace();
    if (phase_ == Phase::persistent) return;
    shared().run.rewind(mark_);
    feed().rewind(*kernel_);
}

/// In the process that makes the run.
void ForkServer::start_guest_run() {
    forget_use();
    if (phase_ != Phase::persistent) shared().start_up.output().repeat(kernel_->descriptors());
    if (!kernel_->scheduler().is_alone()) channel().control.run.has_threads = true;
    if (nested_after_ != 0) {
        planner_->add_counts();
        ++channel().control.snapshots.nested_runs;
    } else if (planner_ != nullptr) {
        planner_->begin_run();
    }
    powers_.give_up();
}

/// In a reused process, whose run has ended well.
void ForkServer::end_run(int status) {
    abi::Control& control = channel().control;
    const std::int64_t duration = serve::RunTimer(channel(), run_start_).own_time();
    // The server has just found it too slow, and will see it end.
    if (!control.run_start.compare_exchange_strong(run_start_, 0)) sys(SYS_exit_group, status);
    control.run.wait_status = W_EXITCODE(status & 0xff, 0);
    control.run.duration = duration;
    server_->end_run();
}

bool ForkServer::restart_at_exit(Kernel& kernel, int status) {
    if (phase_ != Phase::restoring || &kernel != kernel_) return false;
    powers_.take_back(kernel);
    snapshot_->look_for_leavings();
    heed_obstacle();
    const bool had_children = snapshot_->has_had_children();
    if (is_doomed_ || (had_children && has_left_a_process(kernel))) {
        count_spoiled("its runs leave a process behind");
        return false;
    }
    if (channel().control.run.has_threads && snapshot_->have_other_threads_slept())
        channel().control.run.has_threads = false;
    const Preparation preparation =
        snapshot_->has_changed_files() ? Preparation::whole_folder : feed().preparation();
    end_run(status);

    const std::int64_t start = channel().settings.surveys ? abi::now() : 0;
    if (cpu_.has_outgrown_server() || !snapshot_->restore()) {
        count_spoiled("its runs lower a limit for good, or make much new code");
        sys(SYS_exit_group, 0);
    }
    if (had_children) cpu_.learn_from_children();
    ++channel().control.snapshots.restored_runs;
    if (start != 0) {
        channel().survey.restoring_time += abi::now() - start;
        channel().survey.restored_pages += snapshot_->restored_pages();
    }
    begin_run(preparation);
    snapshot_->begin_run();
    start_guest_run();
    channel().control.run_start = run_start_ = abi::now();
    return true;
}

bool ForkServer::begin_next_input(Kernel& kernel) {
    if (phase_ != Phase::persistent || &kernel != kernel_) return false;
    input_bytes_ += serve::Server::input_of(channel()).size();
    if (!abi::may_persist(++runs_, input_bytes_)) return false;
    end_run(0);
    begin_run(Preparation::nothing);
    start_guest_run();
    channel().control.run.runs_before = runs_;
    channel().control.run_start = run_start_ = abi::now();
    host_->current().log_cursor = {};
    return true;
}

// NOLINTEND(bugprone-unchecked-optional-access)

void ForkServer::spoil(std::string_view cause, std::string_view call) {
    phase_ = Phase::spoiled;
    snapshot_->abandon();
    server_.reset();
    count_spoiled(cause, call);
}

void ForkServer::count_spoiled(std::string_view cause, std::string_view call) {
    abi::SnapshotReport& report = channel().control.snapshots;
    ++report.spoiled_runs;
    report.cause.assign(cause);
    report.cause.append(call);
    if (!call.empty()) report.cause.append(" in a way that cannot be undone");
}

}  // namespace branchfuzz::runtime
