#include "tracer/process/warden/native_run.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <utility>

#include "tracer/abi/harness.h"
#include "tracer/process/warden/hardware_support.h"
#include "tracer/serve/memory_map.h"
#include "tracer/serve/panic.h"
#include "tracer/serve/server.h"

namespace branchfuzz::warden {

void NativeRun::add_rules(Filter& filter) {
    // The usual check for a debugger seems to succeed.
    filter.add(SCMP_ACT_ERRNO(0), SYS_ptrace, {int_is(0, PTRACE_TRACEME)});
    filter.add(SCMP_ACT_TRACE(0), SYS_write, {int_is(0, STDERR_FILENO)});
    filter.add(SCMP_ACT_TRACE(0), abi::kGuardsExhaustedCall);
}

bool NativeRun::supervise() {
    channel_.control.run.runs_before = runs_++;
    input_bytes_ += serve::Server::input_of(channel_).size();
    serve::RunTimer timer(channel_);
    if (channel_.settings.endpoint) peer_.emplace(channel_);
    constexpr std::int64_t kBetweenLooks = abi::kMillisecond / 4;
    if (channel_.settings.function.is_on) function_.emplace(channel_).note_new_code(first_);
    tasks_[first_.tid()].started = true;
    first_.resume();
    while (!tasks_.empty() && timer.wait(peer_ ? kBetweenLooks : 0)) {
        // A bounded number at a time, so that a storm of signals cannot keep the timer from being
        // asked.
        constexpr int kMostAtOnce = 64;
        int status = 0;
        pid_t tid = 0;
        int handled = 0;
        for (; handled < kMostAtOnce && (tid = waitpid(-1, &status, __WALL | WNOHANG)) > 0;
             ++handled) {
            if (waits_for_input(Tracee(tid), status)) {
                timer.first_process_ended(0);
                if (abi::may_persist(runs_, input_bytes_)) return true;
                kill_all();
                return false;
            }
            on_change(Tracee(tid), status, timer);
        }
        if (handled == kMostAtOnce) raise(SIGCHLD);
        if (has_function_ended_ || (handled == 0 && is_conversation_over())) break;
    }
    finish(timer);
    return false;
}

void NativeRun::finish(serve::RunTimer& timer) {
    if (has_function_ended_) timer.first_process_ended(0);
    if (!channel_.control.run.timed_out && (tasks_.empty() || peer_ || has_function_ended_))
        timer.all_ended();
    if (peer_) peer_->finish();
    kill_all();
}

void NativeRun::on_change(Tracee tracee, int status, serve::RunTimer& timer) {
    if (WIFSTOPPED(status)) return on_stop(tracee, status);
    if (WIFEXITED(status)) serve::note_exit(channel_, WEXITSTATUS(status));
    if (tracee.tid() == first_.tid()) timer.first_process_ended(status);
    on_end(tracee.tid());
}

bool NativeRun::is_conversation_over() {
    if (!peer_) return false;
    std::vector<pid_t> ids;
    ids.reserve(tasks_.size());
    for (const auto& [tid, task] : tasks_) ids.push_back(tid);
    return !peer_->advance(ids);
}

bool NativeRun::waits_for_input(Tracee tracee, int status) const {
    return channel_.settings.reuse == abi::Reuse::persistent && tracee.tid() == first_.tid() &&
           status == W_STOPCODE(SIGTRAP) && tracee.registers().rax == abi::kNextInputCall;
}

void NativeRun::on_stop(Tracee tracee, int status) {
    if (event_of(status) != 0) {
        on_event(tracee, event_of(status));
        resume(tracee, 0);
        return;
    }
    Task& task = tasks_[tracee.tid()];
    const int signal = WSTOPSIG(status);
    const std::optional<siginfo_t> info = tracee.signal_details();
    if (!info) {
        resume(tracee, 0);
    } else if (signal == kCallStop) {
        on_call(tracee, task);
        resume(tracee, 0);
    } else if (signal == SIGSTOP && !std::exchange(task.started, true)) {
        serve::separate_trace(channel_, tracee.tid());
        resume(tracee, 0);
    } else if (is_for_function(tracee, *info)) {
        return;
    } else if (task.entering && signal == SIGTRAP) {
        task.handler.enter(tracee, *task.entering);
        task.entering.reset();
        resume(tracee, 0);
    } else if (task.handler.is_stepping() && signal == SIGTRAP && info->si_code > 0 &&
               info->si_code != SI_KERNEL) {
        // About what a step takes in a virtual machine.
        constexpr std::int64_t kStepTime = 30'000;
        channel_.control.run.excused += kStepTime;
        task.handler.observe(tracee);
        resume(tracee, 0);
    } else if (abi::is_crash_signal(signal)) {
        on_crash_signal(tracee, task, *info);
    } else {
        resume(tracee, signal);
    }
}

/// If so, the tracee has been dealt with.
bool NativeRun::is_for_function(Tracee tracee, const siginfo_t& info) {
    using enum NativeFunction::Stop;
    const NativeFunction::Stop stop = function_ ? function_->on_signal(tracee, info) : not_ours;
    if (stop == goes_on) resume(tracee, 0);
    if (stop == steps) tracee.step();
    if (stop == ends_run) has_function_ended_ = true;
    return stop != not_ours;
}

void NativeRun::resume(Tracee tracee, int signal) {
    const Task& task = tasks_[tracee.tid()];
    if (signal != 0) note_signal(channel_, signal);
    if (task.entering) {
        tracee.step(signal);
    } else if (task.maps_code) {
        tracee.resume_until_call(signal);
    } else {
        task.handler.resume(tracee, signal);
    }
}

void NativeRun::on_event(Tracee tracee, int event) {
    const auto other = static_cast<pid_t>(tracee.event_message());
    if (event == PTRACE_EVENT_EXIT) {
        HandlerWatch& handler = tasks_[tracee.tid()].handler;
        if (handler.is_inside(tracee)) report(tracee, handler.handled().crash());
    } else if (event == PTRACE_EVENT_EXEC) {
        // A handler that hands over to a crash reporter has not recovered.
        if (const serve::HandledCrash& handled = tasks_[other].handler.handled();
            handled.is_active()) {
            serve::publish(channel_, handled.crash());
        }
        // The thread that called execve has taken the id of its process.
        tasks_.erase(other);
        tasks_[tracee.tid()] = {.started = true, .entering = {}, .handler = {}};
        if (function_) function_->note_new_code(tracee);
    } else if (event == PTRACE_EVENT_SECCOMP) {
        on_filtered_call(tracee);
    } else if (ended_.erase(other) == 0) {
        tasks_.try_emplace(other);
    }
}

void NativeRun::on_crash_signal(Tracee tracee, Task& task, const siginfo_t& info) {
    const user_regs_struct registers = tracee.registers();
    // Still entering means that the last signal's handler had no room on the stack.
    const abi::CrashReport crash =
        task.entering.value_or(serve::crash_at(info, registers.rip, general_registers(registers)));
    task.entering.reset();
    const bool nested = task.handler.is_inside(tracee);
    const serve::HandledCrash& handled = task.handler.handled();
    const std::uint64_t bit = serve::signal_bit(info.si_signo);
    const bool caught = (tracee.signal_set("SigCgt") & bit) != 0;

    if (caught && !nested) {
        // Now, since the handler may replace the program.
        task.entering = crash;
        serve::describe(channel_, tracee.tid(), *task.entering, crash.pc);
    }
    if (!caught && (tracee.signal_set("SigIgn") & bit) == 0) {
        report(tracee, nested || handled.is_echo(crash) ? handled.crash() : crash);
    }
    resume(tracee, info.si_signo);
}

/// The thread may still be in a crash handler.
void NativeRun::on_call(Tracee tracee, Task& task) {
    if (std::exchange(task.maps_code, false) && function_) return function_->note_new_code(tracee);
    task.handler.observe(tracee);
    // Afterwards there is no stack left to tell by.
    const std::uint64_t number = tracee.registers().orig_rax;
    if (number == SYS_execve || number == SYS_execveat)
        std::ignore = task.handler.is_inside(tracee);
}

void NativeRun::on_filtered_call(Tracee tracee) {
    constexpr std::int64_t kStopTime = 10'000;
    channel_.control.run.excused += kStopTime;
    const user_regs_struct registers = tracee.registers();
    if (registers.orig_rax == abi::kGuardsExhaustedCall) {
        channel_.refusal.assign(abi::kGuardsExhausted);
        channel_.control.refused = true;
    }
    if (registers.orig_rax == SYS_mmap && function_) tasks_[tracee.tid()].maps_code = true;
    if (registers.orig_rax != SYS_write) return;
    std::array<char, serve::kPanicMessageStart> text{};
    const std::size_t size = std::min<std::size_t>(registers.rdx, text.size());
    serve::read_memory(tracee.tid(), registers.rsi, text.data(), size);
    if (const int status = serve::panic_status_after({text.data(), size}); status != 0) {
        note_signal(channel_, abi::kPanicSignal);
        serve::note_panic(channel_, tracee.tid(), status, registers.rip,
                          general_registers(registers));
    }
}

void NativeRun::report(Tracee tracee, abi::CrashReport crash) {
    serve::describe(channel_, tracee.tid(), crash, crash.pc);
    serve::publish(channel_, crash);
}

void NativeRun::on_end(pid_t tid) {
    tasks_.erase(tid);
    ended_.insert(tid);
}

void NativeRun::kill_all() {
    for (const auto& [tid, task] : tasks_) kill(tid, SIGKILL);
    while (!tasks_.empty()) {
        int status = 0;
        const pid_t tid = waitpid(-1, &status, __WALL);
        if (tid < 0) return;
        if (!WIFSTOPPED(status)) {
            on_end(tid);
            continue;
        }
        tasks_.try_emplace(tid);
        kill(tid, SIGKILL);
        Tracee(tid).resume();
    }
}

}  // namespace branchfuzz::warden
