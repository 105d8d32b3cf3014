#include "tracer/process/target_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>
#include <memory>

#include "tracer/base/cores.h"
#include "tracer/base/error.h"
#include "tracer/base/files.h"
#include "tracer/base/interrupt.h"
#include "tracer/base/spawn.h"
#include "tracer/base/text.h"
#include "tracer/process/launch_plan.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStartPatience = 20s;
constexpr int kLoaderFailed = 127;
constexpr std::size_t kBatchRoom = 1 << 20;

std::string last_line_of(const Descriptor& file) {
    constexpr std::size_t kLongest = 400;
    std::string text(as_text(read_file(fmt::format("/proc/self/fd/{}", file.get()), 1 << 16)));
    text.erase(text.find_last_not_of('\n') + 1);
    return printable(text.substr(text.rfind('\n') + 1, kLongest));
}

Crash crash_of(const abi::CrashReport& report) {
    return {.signal = report.signal,
            .is_fault = report.code > 0,
            .fault_address = RuntimeAddress{report.fault_address},
            .pc = RuntimeAddress{report.pc},
            .registers = report.registers,
            .location = {},
            .stack_overflow = report.stack_overflow,
            .wild_pc = report.wild_pc,
            .signature = report.signature,
            .code = report.code,
            .instruction = std::bit_cast<decltype(Crash::instruction)>(report.instruction)};
}

}  // namespace

TargetProcess::TargetProcess(TargetSpec spec, abi::Execution execution, Placement placement)
    : spec_(std::move(spec)),
      execution_(execution),
      placement_(placement),
      memory_(sizeof(abi::Channel) + placement.largest_input + kBatchRoom),
      channel_(*static_cast<abi::Channel*>(memory_.data())) {}

void TargetProcess::count_arrivals(bool wanted) {
    if (channel_.settings.count_arrivals != wanted) stop();
    channel_.settings.count_arrivals = wanted;
}

void TargetProcess::trace_by_hardware(std::function<void(pid_t)> attach) {
    attach_ = std::move(attach);
    if (placement_.core < 0) placement_.core = choose_cores(1).front();
}

void TargetProcess::start(const Drain& drain, const std::function<void()>& discard) {
    if (!mode_chosen_) choose_mode(drain, discard);
    if (is_running()) return;
    discard();
    if (!launch(forks_, open_output(spec_.stderr_file).get(), drain)) {
        throw Error("{} did not start again after its server ended.\nCheck that it still runs.",
                    shown(spec_.program()));
    }
}

/// Brings the program to its entry point, which shows whether it starts and whether it can be
/// forked.
void TargetProcess::choose_mode(const Drain& drain, const std::function<void()>& discard) {
    const auto try_forking = [&](const Descriptor& errors) {
        discard();
        return launch(true, errors.get(), drain);
    };
    const auto loader_failed = [&] {
        const int status = channel_.control.server_status;
        return WIFEXITED(status) && WEXITSTATUS(status) == kLoaderFailed;
    };

    forks_ = try_forking(open_output(spec_.stderr_file));
    if (!forks_ && loader_failed()) {
        // Some programs name symbols that no library has, and never call them.
        bind_now_ = false;
        const Descriptor errors(memfd_create("stderr", MFD_CLOEXEC));
        forks_ = try_forking(errors);
        if (!forks_ && loader_failed()) {
            throw Error(
                "{} cannot start: {}\nIf it needs libraries of its own, add --env "
                "LD_LIBRARY_PATH=FOLDER.{}",
                shown(spec_.program()), last_line_of(errors),
                spec_.memory_limit != 0 ? " If it needs more memory, raise -m." : "");
        }
        stop();
    }
    if (!forks_ && spec_.mode != Mode::exec) mode_reason_ = obstacle_text();
    if (spec_.mode == Mode::exec) {
        forks_ = false;
        stop();
    }
    mode_chosen_ = true;
}

std::string TargetProcess::obstacle_text() const {
    switch (channel_.control.fork_obstacle) {
        case abi::ForkObstacle::threads: return "it starts a thread before its entry point";
        case abi::ForkObstacle::children: return "it starts a process before its entry point";
        case abi::ForkObstacle::input_read: return "it reads its input before its entry point";
        case abi::ForkObstacle::files: return "it makes files before its entry point";
        case abi::ForkObstacle::shared_memory:
            return "it maps shared memory before its entry point";
        case abi::ForkObstacle::none: break;
    }
    return "with an empty input it does not reach its entry point";
}

Descriptor TargetProcess::open_output(const std::string& file) const {
    return open_for_writing(file.empty() ? "/dev/null" : spec_.resolve(file), O_APPEND);
}

/// Returns whether a server is ready.
bool TargetProcess::launch(bool fork_server, int stderr_fd, const Drain& drain) {
    abi::Control& control = *std::construct_at(&channel_.control);
    channel_.refusal.assign({});
    plan_launch(spec_, bind_now_, channel_);
    channel_.launch.core = placement_.core;
    channel_.launch.hardware_traced = attach_ != nullptr;
    channel_.settings.execution = execution_;
    channel_.settings.fork_server = fork_server;

    std::array<int, 2> pipe_ends{};
    if (pipe2(pipe_ends.data(), O_CLOEXEC) != 0) {
        throw Error("cannot create a pipe: {}.\nRaise `ulimit -n`, or lower -j.", errno_text());
    }
    const Descriptor wardens_end(pipe_ends[0]);
    lifeline_ = Descriptor(pipe_ends[1]);
    const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC));
    const Descriptor output = open_output(spec_.stdout_file);
    const fs::path warden = helper_path("branchfuzz-warden");
    warden_ = spawn(warden, {warden.filename(), std::to_string(memory_.id())},
                    std::array{no_input.get(), output.get(), stderr_fd, wardens_end.get()});

    if (attach_) attach_tracer(drain);
    if (wait_until([&] { return control.phase == abi::Phase::ready; }, kStartPatience, drain)) {
        return true;
    }
    stop();
    if (control.refused) throw Error("{}", channel_.refusal.view());
    return false;
}

void TargetProcess::attach_tracer(const Drain& drain) {
    const auto waits = [&] { return channel_.control.phase == abi::Phase::awaits_tracer; };
    if (!wait_until(waits, kStartPatience, drain)) return;
    try {
        attach_(warden_);
    } catch (const Error&) {
        stop();
        throw;
    }
    write_all(lifeline_.get(), as_bytes("+"), "the pipe to the warden");
}

/// Returns false if the server has ended, or has let `patience` pass.
template <typename Done>
bool TargetProcess::wait_until(Done done, Duration patience, const Drain& drain) {
    // Hardware does not wait for its reader, nor ring for it.
    const Duration look_around = attach_ ? 2ms : 100ms;
    const abi::Control& control = channel_.control;
    for (bool slept_in_vain = false;;) {
        const std::uint32_t rings = control.doorbell;
        if (done()) return true;
        if (channel_.trace.writer_waits || (attach_ && slept_in_vain)) drain();
        if (interrupt_requested()) {
            stop();
            throw Interrupted();
        }
        if (control.phase == abi::Phase::ended) return false;
        if (slept_in_vain) {
            siginfo_t ended{};
            waitid(P_PID, warden_, &ended, WEXITED | WNOHANG | WNOWAIT);
            patience -= look_around;
            if (ended.si_pid != 0 || patience <= Duration::zero()) return false;
        }
        abi::wait_while(control.doorbell, rings, look_around.count());
        slept_in_vain = control.doorbell == rings;
    }
}

/// Returns how many there was room for.
std::size_t TargetProcess::write_inputs(std::span<const ByteView> inputs) {
    if (inputs.front().size() > placement_.largest_input) {
        throw Error("an input of {} bytes is over the limit of {}.\nRaise it with -G.",
                    inputs.front().size(), placement_.largest_input);
    }
    const std::size_t most = execution_ == abi::Execution::counters ? abi::kLargestBatch : 1;
    std::size_t count = 0;
    std::size_t end = 0;
    for (const ByteView input : inputs.first(std::min(most, inputs.size()))) {
        if (end + input.size() > placement_.largest_input + kBatchRoom) break;
        std::ranges::copy(input, channel_.input() + end);
        end += input.size();
        channel_.control.input_ends[count++] = static_cast<std::uint32_t>(end);
    }
    return count;
}

Outcome TargetProcess::run(std::span<const ByteView> inputs, Duration timeout, const Drain& drain) {
    abi::Control& control = channel_.control;
    const std::size_t batch_size = write_inputs(inputs);
    control.batch_size = static_cast<std::uint32_t>(batch_size);
    control.earlier_size = 0;
    control.timeout = timeout.count();
    const std::uint32_t request = control.requested + 1;
    abi::ring(control.requested);

    // The server keeps the time. This limit is for a server that has been stopped or wrecked.
    const Duration patience = (timeout * 6) + 30s;
    const bool served = wait_until([&] { return control.completed == request; }, patience, drain);
    if (!served) stop();
    earlier_runs_ = std::min<std::size_t>(control.earlier_size, batch_size - 1);
    Outcome outcome = read_outcome();
    if (control.refused) {
        // A server that refuses can serve nothing, such as when the disk is full.
        if (!served) throw Error("{}", channel_.refusal.view());
        outcome.kind = Outcome::Kind::refused;
        outcome.refusal = channel_.refusal.view();
        channel_.refusal.assign({});
        control.refused = false;
    } else if (!served) {
        outcome.kind = Outcome::Kind::killed_server;
    }
    return outcome;
}

TargetProcess::EarlierRun TargetProcess::earlier_run(std::size_t index) const {
    const abi::EarlierRun run = channel_.control.earlier[index];
    const std::span<const std::uint32_t> all = channel_.earlier_counts;
    const std::span<const std::uint32_t> rest =
        all.subspan(std::min<std::size_t>(run.first_count, all.size()));
    return {{.status = WEXITSTATUS(run.wait_status),
             .input_touched = run.input_touched,
             .duration = Duration(run.duration)},
            rest.first(std::min<std::size_t>(run.counts, rest.size()))};
}

Outcome TargetProcess::read_outcome() const {
    const abi::RunReport& report = channel_.control.run;
    const int status = report.wait_status;
    Outcome outcome;
    outcome.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    outcome.input_touched = report.input_touched;
    outcome.duration = Duration(report.duration);
    if (report.crashed) {
        outcome.kind = Outcome::Kind::crashed;
        outcome.crash = crash_of(report.crash);
    } else if (report.timed_out) {
        outcome.kind = Outcome::Kind::timed_out;
    } else if (WIFSIGNALED(status) && abi::is_crash_signal(WTERMSIG(status))) {
        outcome.kind = Outcome::Kind::crashed;
        outcome.crash.signal = WTERMSIG(status);
        outcome.trace_whole = false;
    }
    return outcome;
}

void TargetProcess::stop() {
    if (!is_running()) return;
    lifeline_ = {};
    kill(warden_, SIGCONT);
    while (waitpid(warden_, nullptr, 0) < 0 && errno == EINTR) {
    }
    warden_ = 0;
}

}  // namespace branchfuzz
