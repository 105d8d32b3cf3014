#pragma once

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "tests/hardware/code_kinds.h"
#include "tests/hardware/stepped_task.h"
#include "tests/hardware/trace_unit.h"
#include "tracer/abi/channel.h"

namespace branchfuzz::testing {

/// Feeds a TraceUnit for a target on the native CPU, by stepping its real processes under ptrace.
/// No translator takes part.
///
/// The guest's code is stepped, one task at a time. The runtime's runs freely, with random branches
/// in its place, and is stopped only at the door (abi/door.h).
class SteppedCore {
public:
    /// Follows all that `warden` starts. Throws an Error if it may not. Unless it `steps_all`, the
    /// libraries that are not covered may run freely too, as if they were outside the filters.
    SteppedCore(TraceUnit& unit, pid_t warden, abi::Channel& channel, bool steps_all);
    SteppedCore(const SteppedCore&) = delete;
    SteppedCore& operator=(const SteppedCore&) = delete;
    /// Ends them.
    ~SteppedCore();

    /// Another task takes the core for a moment.
    void visit();

private:
    struct Task {
        explicit Task(pid_t tid) : cpu(tid) {}

        SteppedTask cpu;
        /// It has executed the runtime, which has not mapped the door yet.
        bool awaits_door = false;
        bool is_in_guest = false;
        /// As they were when it last left the runtime.
        CodeKinds code;
        /// Where its last branch in the guest has led, as the unit was told.
        std::uint64_t resumes_at = 0;
        /// Tasks with the same number swap their events, and the trace does not stop between them.
        pid_t context = 0;
        /// The branches since it last came to the runtime for anything but a tick.
        std::size_t branches = 0;
    };

    void follow(std::promise<int> attached);
    void handle(pid_t tid, int status);
    void handle_event(pid_t tid, Task& task, int event);
    void watch_for_door(pid_t tid, Task& task);
    void handle_in_runtime(pid_t tid, Task& task, const siginfo_t& stop);
    void handle_in_guest(pid_t tid, Task& task, const siginfo_t& stop);
    void move_next_guest();
    void put_on_core(pid_t tid, const Task& task, std::uint64_t pc);
    void take(Task& task, const SteppedTask::Taken& branch);

    TraceUnit& unit_;
    pid_t warden_;
    abi::Channel& channel_;
    bool may_skip_;
    Random random_{1};

    std::mutex mutex_;
    bool is_ending_ = false;
    bool has_warden_ = true;
    std::map<pid_t, Task> tasks_;
    /// Those in guest code that wait for their turn, and the one that has it.
    std::deque<pid_t> waiting_;
    pid_t moving_ = 0;
    pid_t context_on_core_ = 0;
    std::thread thread_;
};

}  // namespace branchfuzz::testing
