#include "tracer/serve/children.h"

#include <linux/sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "tracer/abi/dummy_event.h"
#include "tracer/serve/crash_report.h"
#include "tracer/serve/memory_map.h"

namespace branchfuzz::serve {
namespace {

/// How long descendants may outlive a run's first process before they are killed.
constexpr std::int64_t kGrace = abi::kSecond;

/// A run that does nothing but make work for the translator must still end.
constexpr std::int64_t kMostExcused = 10 * abi::kSecond;

/// Returns whether it found any.
bool kill_children() {
    std::array<char, 4096> text{};
    const long size = sys(SYS_read, open_proc(0, "children").fd(), text.data(), text.size());
    const char* end = text.data() + std::max(size, 0L);
    bool found = false;
    for (const char* at = text.data(); at < end;) {
        pid_t pid = 0;
        at = std::from_chars(at, end, pid).ptr;
        // A number that the buffer has cut short would name some other process.
        if (at++ == end || pid <= 0) break;
        sys(SYS_kill, pid, SIGKILL);
        found = true;
    }
    return found;
}

/// A thread writes its packets only now and then. The runtime takes a crash signal in a run that
/// has timed out as a request to write the rest, and to end.
void ask_for_last_packets(pid_t process) {
    constexpr int kMostWaits = 5;
    const std::uint64_t child_signal = signal_bit(SIGCHLD);
    const timespec wait = abi::to_timespec(10 * abi::kMillisecond);
    sys(SYS_kill, process, SIGSYS);
    for (int waits = 0; waits < kMostWaits; ++waits) {
        siginfo_t ended{};
        sys(SYS_waitid, P_PID, process, &ended, WEXITED | WNOHANG | WNOWAIT | __WALL, nullptr);
        if (ended.si_pid != 0) return;
        sys(SYS_rt_sigtimedwait, &child_signal, nullptr, &wait, sizeof child_signal);
    }
}

void kill_rest_of_run(const abi::Channel& channel) {
    // In the target's own process namespace there is nothing else, and only one signal to all can
    // outrun a target that forks without end. The target can write to the channel, but not the ids.
    if (channel.control.containment.own_process_ids && sys(SYS_getpid) == 2 &&
        sys(SYS_getppid) == 1) {
        sys(SYS_kill, -1, SIGKILL);
    }
    kill_descendants();
}

}  // namespace

std::optional<pid_t> fixed_run_id(const abi::Channel& channel) {
    const bool is_fixed =
        channel.settings.repeatable && channel.control.containment.own_process_ids;
    return is_fixed ? std::optional(100) : std::nullopt;
}

File separate_trace(abi::Channel& channel, pid_t task) {
    if (!channel.launch.hardware_traced) return {};
    const perf_event_attr dummy = abi::dummy_event();
    File event(sys(SYS_perf_event_open, &dummy, task, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (!event && event.fd() != -ESRCH) channel.control.threads_mixed = true;
    return event;
}

pid_t fork_run(abi::Channel& channel) {
    const File separation = separate_trace(channel);
    if (const std::optional<pid_t> run_id = fixed_run_id(channel)) {
        clone_args args{};
        args.exit_signal = SIGCHLD;
        args.set_tid = abi::to_word(&*run_id);
        args.set_tid_size = 1;
        const long pid = sys(SYS_clone3, &args, sizeof args);
        if (pid >= 0) return static_cast<pid_t>(pid);
    }
    const long pid = sys(SYS_clone, SIGCHLD, 0, 0, 0);
    if (pid == 0) sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    return static_cast<pid_t>(pid);
}

void kill_descendants() {
    while (kill_children()) {
        sys(SYS_wait4, -1, nullptr, __WALL, nullptr);
        while (sys(SYS_wait4, -1, nullptr, __WALL | WNOHANG, nullptr) > 0) {
        }
    }
}

bool Sleeper::sleep(std::int64_t time) {
    time = std::min(time, 20 * abi::kMillisecond);
    due_ += time;
    const std::uint64_t child_signal = signal_bit(SIGCHLD);
    const timespec limit = abi::to_timespec(time);
    return sys(SYS_rt_sigtimedwait, &child_signal, nullptr, &limit, sizeof child_signal) > 0;
}

void Sleeper::excuse_pause(abi::RunReport& run, std::int64_t start) {
    constexpr std::int64_t kUsualDelay = 20 * abi::kMillisecond;
    const std::int64_t now = abi::now();
    const std::int64_t late = now - std::max(std::exchange(due_, now), start);
    if (start != 0 && late > kUsualDelay) run.paused += late;
}

RunTimer::RunTimer(abi::Channel& channel, std::int64_t start)
    : control_(channel.control),
      start_(start),
      timeout_(control_.timeout),
      may_detach_(channel.settings.endpoint) {}

std::int64_t RunTimer::own_time() const {
    const std::int64_t excused =
        std::clamp<std::int64_t>(control_.run.excused, 0, kMostExcused + (4 * timeout_));
    return std::max<std::int64_t>(abi::now() - start_ - excused - control_.run.paused, 0) +
           control_.run.skipped;
}

bool RunTimer::wait(std::int64_t longest) {
    for (;;) {
        sleeper_.excuse_pause(control_.run, start_);
        const std::int64_t elapsed = own_time();
        if (elapsed >= timeout_) {
            control_.run.timed_out = !ended_;
            if (!ended_) control_.run.duration = elapsed;
            return false;
        }
        if (!sleeper_.sleep(longest != 0 ? longest : timeout_ - elapsed) && longest == 0) continue;
        sleeper_.excuse_pause(control_.run, start_);
        return true;
    }
}

void RunTimer::first_process_ended(int wait_status) {
    control_.run.wait_status = wait_status;
    if (may_detach_) return;
    ended_ = true;
    control_.run.duration = own_time();
    timeout_ = std::min(timeout_, control_.run.duration + kGrace);
}

void RunTimer::all_ended() {
    control_.run.duration = own_time();
}

void await_run(abi::Channel& channel, pid_t first_process, std::int64_t start) {
    abi::Control& control = channel.control;
    RunTimer timer(channel, start);
    while (timer.wait()) {
        int status = 0;
        long pid = 0;
        while ((pid = sys(SYS_wait4, -1, &status, __WALL | WNOHANG | WUNTRACED, nullptr)) > 0) {
            // As under the native supervisor, to be stopped is not to hang.
            if (WIFSTOPPED(status)) {
                sys(SYS_kill, pid, SIGCONT);
            } else if (pid == first_process) {
                timer.first_process_ended(control.run.has_ended_function ? 0 : status);
                if (control.run.has_ended_function) return kill_rest_of_run(channel);
            }
        }
        // The other processes of a daemon would wait for the one that has given up.
        if (pid != -ECHILD && control.refused && channel.settings.endpoint) break;
        if (pid == -ECHILD) {
            timer.all_ended();
            return;
        }
    }
    const abi::Execution execution = channel.settings.execution;
    if (control.run.timed_out && !channel.history.is_claimed &&
        (execution == abi::Execution::packets || execution == abi::Execution::history))
        ask_for_last_packets(first_process);
    // The engine ends the server when it is done with the players.
    while (channel.history.is_claimed) sys(SYS_pause);
    if (control.run.timed_out) {
        sys(SYS_kill, first_process, SIGKILL);
        sys(SYS_wait4, first_process, nullptr, __WALL, nullptr);
    }
    kill_rest_of_run(channel);
}

bool await_runs(abi::Channel& channel, pid_t process, bool is_nested) {
    abi::Control& control = channel.control;
    // The process does not say when it starts a run, so the clock is looked at after each sleep.
    for (Sleeper sleeper;;) {
        siginfo_t ended{};
        sys(SYS_waitid, P_PID, process, &ended, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL,
            nullptr);
        if (ended.si_code == CLD_STOPPED) sys(SYS_kill, std::exchange(ended.si_pid, 0), SIGCONT);
        std::int64_t start = control.run_start;
        // That process has become a server, and keeps the time itself.
        if (ended.si_pid != 0 && !is_nested) control.snapshots.is_nested = false;
        if (control.snapshots.is_nested && !is_nested) start = 0;
        sleeper.excuse_pause(control.run, start);
        const std::int64_t left = start == 0
                                      ? std::max<std::int64_t>(control.timeout, abi::kMillisecond)
                                      : control.timeout - RunTimer(channel, start).own_time();
        if (ended.si_pid != 0 && start == 0) {
            kill_rest_of_run(channel);
            return false;
        }
        if (ended.si_pid == 0 && left > 0) {
            sleeper.sleep(left);
        } else if (control.run_start.compare_exchange_strong(start, 0)) {
            // A run that has ended in time has done so, however late that is noticed.
            if (ended.si_pid != 0) start = std::max(start, abi::now() - (control.timeout / 2));
            sys(SYS_kill, sys(SYS_getpid), SIGCHLD);
            await_run(channel, process, start);
            return true;
        }
    }
}

}  // namespace branchfuzz::serve
