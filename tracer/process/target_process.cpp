#include "tracer/process/target_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>

#include "tracer/abi/harness.h"
#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/process/conversations.h"
#include "tracer/process/launch_plan.h"
#include "tracer/process/mode_reasons.h"
#include "tracer/process/path_report.h"
#include "tracer/process/run_report.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStartPatience = 20s;
constexpr std::size_t kBatchRoom = 1 << 20;

[[noreturn]] void fail_to_load(const TargetSpec& spec, const std::string& cause) {
    throw Error(
        "{} cannot start: {}\nIf it needs libraries of its own, add --env "
        "LD_LIBRARY_PATH=FOLDER.{}\n{}",
        shown(spec.program()), cause,
        spec.memory_limit != 0 ? " If it needs more memory, raise -m." : "", kEnvironmentAdvice);
}

auto after(Duration patience) {
    return [patience](Duration waited) { return waited >= patience; };
}

}  // namespace

TargetProcess::TargetProcess(TargetSpec spec, abi::Execution execution, Placement placement)
    : spec_(std::move(spec)),
      execution_(execution),
      placement_{placement.core, spec_.feed->room_for(placement.largest_input), placement.workers},
      warden_(placement_.largest_input + kBatchRoom) {
    channel_.control.snapshot_before = spec_.snapshot_before;
    // Only the native supervisor can stop untouched code at a function.
    if (execution_ == abi::Execution::native && spec_.function.is_given())
        spec_.snapshot_refusal = "only the translator can take a snapshot at a function";
}

TargetProcess::~TargetProcess() {
    stop();
    // The setting is made when the target is started.
    if (channel_.settings.logs_paths) spec_.used_paths->add(read_used_paths(channel_));
}

void TargetProcess::choose_counting(bool arrivals, bool compares) {
    abi::Settings& settings = channel_.settings;
    if (settings.count_arrivals != arrivals || settings.log_compares != compares) stop();
    settings.count_arrivals = arrivals;
    settings.log_compares = compares;
}

void TargetProcess::trace_by_hardware(std::function<void(pid_t)> attach) {
    attach_ = std::move(attach);
    if (placement_.core < 0) placement_.core = choose_cores(1).front();
}

void TargetProcess::start(const Drain& drain, const Discard& discard) {
    if (mode_ == Mode::automatic) choose_mode(drain, discard);
    if (is_running() || launch(mode_, drain, discard)) return;
    if (mode_ == Mode::snapshot) {
        spec_.snapshot_refusal = why_no_snapshot();
        mode_ = Mode::automatic;
        start(drain, discard);
        return;
    }
    throw Error("{} did not start again after its server ended.\nCheck that it still runs.",
                shown(spec_.program()));
}

Mode TargetProcess::fastest_mode() const {
    if (spec_.mode != Mode::automatic) return spec_.mode;
    // With no tracer the native supervisor is a witness, which owes nothing to the runtime.
    return execution_ == abi::Execution::native && !attach_ ? fastest_without_snapshot()
                                                            : Mode::snapshot;
}

Mode TargetProcess::fastest_without_snapshot() const {
    const bool persists = execution_ == abi::Execution::native && spec_.mode == Mode::automatic &&
                          spec_.feed->can_persist();
    return persists ? Mode::persistent : Mode::fork;
}

bool TargetProcess::has_loader_failed() const {
    const int status = channel_.control.server_status;
    return WIFEXITED(status) && WEXITSTATUS(status) == abi::kLoaderFailed;
}

/// Some programs name symbols that no library has, and never call them. Returns whether it forks.
bool TargetProcess::try_lazy_binding(const Drain& drain, const Discard& discard) {
    bind_now_ = false;
    const LastWords errors;
    const bool forks = launch(Mode::fork, drain, discard, errors.descriptor());
    if (!forks && has_loader_failed()) fail_to_load(spec_, errors.line());
    stop();
    return forks;
}

/// Starts the program in one mode after another, which also shows whether it starts at all.
void TargetProcess::choose_mode(const Drain& drain, const Discard& discard) {
    const abi::Control& control = channel_.control;
    const auto try_mode = [&](Mode mode) { return launch(mode, drain, discard, -1); };

    Mode wanted = fastest_mode();
    if (wanted == Mode::snapshot && !spec_.snapshot_refusal.empty()) {
        wanted = fastest_without_snapshot();
        mode_reason_ = spec_.snapshot_refusal;
    }
    const bool reuses = wanted == Mode::snapshot || wanted == Mode::persistent;
    const auto take_wanted = [&] {
        if (!reuses || !try_mode(wanted)) return false;
        if (wanted == fastest_mode()) mode_reason_.clear();
        mode_ = wanted;
        return true;
    };
    if (take_wanted()) return;
    if (wanted == Mode::snapshot && !spec_.launchers.followed_program.empty()) {
        spec_.launchers.followed_program.clear();
        channel_.control.snapshot_before = 0;
        if (take_wanted()) return;
    }
    if (reuses) mode_reason_ = why_no_snapshot();
    if (wanted == Mode::snapshot && fastest_without_snapshot() == Mode::persistent &&
        try_mode(Mode::persistent)) {
        mode_ = Mode::persistent;
        return;
    }

    bool forks = try_mode(Mode::fork);
    if (!forks && has_loader_failed()) {
        forks = try_lazy_binding(drain, discard);
        if (forks && take_wanted()) return;
    }
    mode_ = Mode::fork;
    if (forks && wanted != Mode::exec) return;
    if (wanted != Mode::exec) mode_reason_ = explain(control.fork_obstacle);
    mode_ = Mode::exec;
    stop();
}

std::string TargetProcess::why_no_snapshot() const {
    const abi::ForkObstacle obstacle = channel_.control.fork_obstacle;
    if (obstacle == abi::ForkObstacle::descriptors || obstacle == abi::ForkObstacle::no_dispatch)
        return explain(obstacle);
    if (channel_.control.refused && uses_native_cpu())
        return printable(first_sentence(channel_.refusal.view()));
    if (!spec_.launchers.paths.empty())
        return "its launcher does not simply hand the input to one program";
    return "it does not get as far as its input, or takes long to";
}

TargetProcess::ModeReport TargetProcess::report_mode() const {
    const abi::SnapshotReport& report = channel_.control.snapshots;
    if (mode_ == Mode::snapshot && report.spoiled_runs > report.restored_runs)
        return {Mode::fork, shown(report.cause.view())};
    return {mode_, mode_reason_};
}

void TargetProcess::give_up_snapshots(std::string reason) {
    spec_.snapshot_refusal = reason;
    if (mode_ != Mode::snapshot) return;
    stop();
    mode_ = fastest_without_snapshot();
    mode_reason_ = std::move(reason);
}

Descriptor TargetProcess::open_output(const std::string& file) const {
    return open_for_writing(file.empty() ? "/dev/null" : spec_.resolve(file), O_APPEND);
}

/// Returns whether a server is ready. Standard error goes to `stderr_fd`, unless that is negative.
bool TargetProcess::launch(Mode mode, const Drain& drain, const Discard& discard, int stderr_fd) {
    constexpr int kMostRestarts = 8;
    const Descriptor errors = open_output(spec_.stderr_file);
    for (int restarts = 0;; ++restarts) {
        discard();
        if (launch_once(mode, stderr_fd >= 0 ? stderr_fd : errors.get(), drain)) return true;
        if (!channel_.control.wants_restart || restarts == kMostRestarts) return false;
    }
}

bool TargetProcess::launch_once(Mode mode, int stderr_fd, const Drain& drain) {
    const abi::Control& control = channel_.control;
    const abi::Reuse reuse = mode == Mode::snapshot     ? abi::Reuse::snapshot
                             : mode == Mode::persistent ? abi::Reuse::persistent
                                                        : abi::Reuse::none;
    plan_launch(spec_, {bind_now_, reuse, placement_.largest_input}, channel_);
    channel_.launch.core = placement_.core;
    channel_.launch.hardware_traced = attach_ != nullptr;
    const bool is_direct = execution_ == abi::Execution::native && mode == Mode::snapshot;
    channel_.settings.execution = is_direct ? abi::Execution::direct : execution_;
    channel_.settings.fork_server = mode != Mode::exec;
    channel_.settings.logs_paths = spec_.used_paths && execution_ != abi::Execution::native;

    warden_.start(open_output(spec_.stdout_file).get(), stderr_fd);

    if (attach_) attach_tracer(drain);
    const bool is_ready = await_server(mode, drain);
    throw_if_own_fault();
    // A restart may put the snapshot before the program that an earlier try has seen.
    if (mode == Mode::snapshot)
        starts_alone_ = starts_alone_.value_or(true) && channel_.survey.program_count <= 1;
    if (is_ready) return true;
    stop();
    // A first try at a snapshot runs the program's own code, which may do anything.
    const bool is_trial = mode == Mode::snapshot && mode_ == Mode::automatic;
    if (control.refused && (control.is_final || (!is_trial && !uses_native_cpu())))
        throw Error("{}", channel_.refusal.view());
    return false;
}

bool TargetProcess::await_server(Mode mode, const Drain& drain) {
    const abi::Control& control = channel_.control;
    const auto is_ready = [&] { return control.phase == abi::Phase::ready; };
    if (mode == Mode::fork || mode == Mode::exec)
        return wait_until(is_ready, after(kStartPatience), drain);

    // A program that does nothing but make work for the translator must still be given up on.
    constexpr Duration kMostExcused = 10min;
    bool has_said = mode_ != Mode::automatic || spec_.start_up_time != Duration{};
    // A start-up that keeps writing trace is never waited for in vain, so the real time counts.
    // A long step of that is a time in which the campaign was stopped.
    Duration waited{};
    auto last_look = std::chrono::steady_clock::now();
    const auto gives_up = [&](Duration /*in_vain*/) {
        const auto now = std::chrono::steady_clock::now();
        waited += std::min<Duration>(now - std::exchange(last_look, now), 1s);
        if (waited >= 2s && !std::exchange(has_said, true)) {
            note_delay(
                fmt::format("waiting up to {} s for {} to use its input, since runs start there",
                            std::chrono::ceil<std::chrono::seconds>(spec_.snapshot_patience) / 1s,
                            shown(spec_.program())));
        }
        const Duration excused = std::clamp(Duration(control.run.excused), {}, kMostExcused);
        const Duration skipped =
            std::clamp(Duration(control.run.skipped), {}, spec_.snapshot_patience);
        return waited + skipped - excused >= spec_.snapshot_patience;
    };
    return wait_until(is_ready, gives_up, drain);
}

void TargetProcess::throw_if_own_fault() {
    if (!channel_.control.is_own_fault) return;
    stop();
    throw OwnFault("{}", channel_.refusal.empty()
                             ? "a check has failed inside branchfuzz.\nPlease report it."
                             : channel_.refusal.view());
}

void TargetProcess::answer_marks() {
    try {
        marker_.answer();
    } catch (const Error&) {
        stop();
        throw;
    }
}

void TargetProcess::attach_tracer(const Drain& drain) {
    const auto waits = [&] { return channel_.control.phase == abi::Phase::awaits_tracer; };
    if (!wait_until(waits, after(kStartPatience), drain)) return;
    try {
        attach_(warden_.pid());
    } catch (const Error&) {
        stop();
        throw;
    }
    warden_.release();
}

/// Returns false if the server has ended, or if `gives_up` does on hearing how long it has had
/// nothing to do.
template <typename Done, typename GivesUp>
bool TargetProcess::wait_until(Done done, GivesUp gives_up, const Drain& drain) {
    // Hardware does not wait for its reader, nor ring for it.
    const Duration look_around = attach_ ? 2ms : 100ms;
    const abi::Control& control = channel_.control;
    Duration waited{};
    for (bool slept_in_vain = false;;) {
        const std::uint32_t rings = control.doorbell;
        if (done()) return true;
        answer_marks();
        if (channel_.trace.writer_waits || slept_in_vain) drain();
        if (interrupt_requested()) {
            stop();
            throw Interrupted();
        }
        // A daemon's other processes may live on.
        const bool is_refused = control.refused && control.phase == abi::Phase::starting &&
                                (spec_.endpoint || control.is_final);
        if (control.phase == abi::Phase::ended || control.is_own_fault || is_refused) return false;
        if (slept_in_vain) {
            waited += look_around;
            if (warden_.has_exited()) return false;
        }
        if (gives_up(waited)) return false;
        abi::wait_while(control.doorbell, rings, look_around.count());
        slept_in_vain = control.doorbell == rings;
    }
}

/// Returns how many there was room for.
std::size_t TargetProcess::write_inputs(std::span<const ByteView> inputs,
                                        std::span<const Schedule> schedules) {
    static_assert(abi::kUsualSchedule == kUsualSchedule);
    if (inputs.front().size() > placement_.largest_input) {
        throw Error("an input of {} bytes is over the limit of {}.\nRaise it with -G.",
                    inputs.front().size(), placement_.largest_input);
    }
    const bool takes_batch =
        execution_ == abi::Execution::counters && !channel_.settings.log_compares;
    const std::size_t most = takes_batch ? abi::kLargestBatch : 1;
    std::size_t count = 0;
    std::size_t end = 0;
    for (const ByteView input : inputs.first(std::min(most, inputs.size()))) {
        if (end + input.size() > placement_.largest_input + kBatchRoom) break;
        std::ranges::copy(input, channel_.input() + end);
        end += input.size();
        channel_.control.schedules[count] = schedules.empty() ? kUsualSchedule : schedules[count];
        channel_.control.input_ends[count++] = static_cast<std::uint32_t>(end);
    }
    return count;
}

/// What a run gets on top of its timeout, for the part of the start-up that it has to repeat.
Duration TargetProcess::time_for_start_up() const {
    const abi::Control& control = channel_.control;
    Duration repeated = spec_.start_up_time;
    if (mode_ == Mode::snapshot) {
        if (control.snapshot_before == 0) return {};
        repeated -= std::clamp(Duration(control.start_up_time), {}, repeated);
    }
    // The machine may be busier now, and logging every branch is slower than counting it.
    return repeated * (execution_ == abi::Execution::packets ? 8 : 2);
}

Outcome TargetProcess::run(std::span<const ByteView> inputs, Duration timeout, const Drain& drain,
                           std::span<const Schedule> schedules) {
    abi::Control& control = channel_.control;
    const std::size_t batch_size = write_inputs(inputs, schedules);
    timeout += time_for_start_up();
    control.batch_size = static_cast<std::uint32_t>(batch_size);
    control.earlier_size = 0;
    control.timeout = timeout.count();
    const std::uint32_t request = control.requested + 1;
    abi::ring(control.requested);

    // The server keeps the time. This limit is for a server that has been stopped or wrecked.
    const Duration patience = (timeout * 6) + 30s;
    const auto is_over = [&] { return control.completed == request || channel_.history.is_ready; };
    const bool served = wait_until(is_over, after(patience), drain);
    throw_if_own_fault();
    if (!served || control.wants_restart) stop();
    earlier_runs_ = std::min<std::size_t>(control.earlier_size, batch_size - 1);
    Outcome outcome = read_outcome(channel_.control);
    spec_.judge_status(outcome);
    if (spec_.endpoint && batch_size == 1)
        outcome.conversation = read_conversation(channel_.conversation);
    if (control.refused) {
        // A server that refuses can serve nothing, such as when the disk is full.
        if (!served && !uses_native_cpu()) throw Error("{}", channel_.refusal.view());
        outcome.kind = Outcome::Kind::refused;
        outcome.refusal = channel_.refusal.view();
        channel_.refusal.assign({});
        control.refused = false;
    } else if (!served) {
        outcome.kind = Outcome::Kind::killed_server;
    }
    return outcome;
}

bool TargetProcess::await_player() {
    const abi::HistoryLink& link = channel_.history;
    std::uint32_t heartbeat = link.heartbeat;
    Duration silent_since{};
    const auto is_dead = [&](Duration waited) {
        if (std::exchange(heartbeat, link.heartbeat) != link.heartbeat) silent_since = waited;
        return channel_.control.refused || waited - silent_since >= kStartPatience;
    };
    const bool has_answered = wait_until([&] { return link.is_answered.load(); }, is_dead, [] {});
    throw_if_own_fault();
    return has_answered;
}

TargetProcess::EarlierRun TargetProcess::earlier_run(std::size_t index) const {
    const abi::EarlierRun run = channel_.control.earlier[index];
    const std::span<const std::uint32_t> all = channel_.earlier_counts;
    const std::span<const std::uint32_t> rest =
        all.subspan(std::min<std::size_t>(run.first_count, all.size()));
    return {{.status = WEXITSTATUS(run.wait_status),
             .input_touched = run.input_touched,
             .has_threads = run.has_threads,
             .duration = Duration(run.duration),
             .skipped = Duration(run.skipped)},
            rest.first(std::min<std::size_t>(run.counts, rest.size()))};
}

const abi::CrashReport& TargetProcess::crash_report() const {
    return crash_report_of(channel_.control);
}

void TargetProcess::drop_input() {
    const std::uint64_t input = abi::to_word(channel_.input());
    const std::uint64_t start = abi::page_ceil(input + kBatchRoom);
    const std::uint64_t end = abi::page_floor(input + channel_.control.input_ends[0]);
    if (start < end) madvise(reinterpret_cast<void*>(start), end - start, MADV_REMOVE);
}

}  // namespace branchfuzz
