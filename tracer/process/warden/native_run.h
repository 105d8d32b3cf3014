#pragma once

#include <map>
#include <optional>
#include <set>

#include "tracer/process/warden/filter.h"
#include "tracer/process/warden/handler_watch.h"
#include "tracer/process/warden/native_function.h"
#include "tracer/process/warden/native_peer.h"
#include "tracer/serve/children.h"

namespace branchfuzz::warden {

/// Watches one run of the untouched program: every thread and descendant, and each crash signal
/// before any handler sees it.
class NativeRun {
public:
    /// `first` is stopped, and followed with all options.
    NativeRun(abi::Channel& channel, Tracee first) : channel_(channel), first_(first) {}

    /// What the program's filter needs for a supervisor to judge its run.
    static void add_rules(Filter& filter);

    /// Lets it run, and fills in the run's report. Returns true if it is a persistent harness that
    /// waits for the next call; otherwise none of its processes is left.
    bool supervise();

private:
    struct Task {
        /// It has had the stop with which ptrace starts a new task.
        bool started = false;
        /// It is being stepped into its handler for this crash.
        std::optional<abi::CrashReport> entering;
        HandlerWatch handler;
        /// It is to stop again when its call has mapped code.
        bool maps_code = false;
    };

    void finish(serve::RunTimer& timer);
    void on_change(Tracee tracee, int status, serve::RunTimer& timer);
    void on_stop(Tracee tracee, int status);
    bool is_for_function(Tracee tracee, const siginfo_t& info);
    void resume(Tracee tracee, int signal);
    void on_event(Tracee tracee, int event);
    void on_crash_signal(Tracee tracee, Task& task, const siginfo_t& info);
    void on_call(Tracee tracee, Task& task);
    void on_filtered_call(Tracee tracee);
    void report(Tracee tracee, abi::CrashReport crash);
    void on_end(pid_t tid);
    void kill_all();
    bool is_conversation_over();
    [[nodiscard]] bool waits_for_input(Tracee tracee, int status) const;

    abi::Channel& channel_;
    Tracee first_;
    std::optional<NativePeer> peer_;
    /// Only under --function, whose run may be over before its processes are.
    std::optional<NativeFunction> function_;
    bool has_function_ended_ = false;
    std::map<pid_t, Task> tasks_;
    /// Tasks that have ended, since that can be heard of before their parent's event.
    std::set<pid_t> ended_;
    std::uint32_t runs_ = 0;
    std::uint64_t input_bytes_ = 0;
};

}  // namespace branchfuzz::warden
