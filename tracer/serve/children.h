#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "tracer/abi/channel.h"
#include "tracer/serve/file.h"

namespace branchfuzz::serve {

/// In a process namespace of ours, every run gets the same id.
std::optional<pid_t> fixed_run_id(const abi::Channel& channel);

pid_t fork_run(abi::Channel& channel);

/// Under hardware tracing, gives `task` a trace of its own (abi/dummy_event.h); 0 is the caller. So
/// has each child that it starts until the result is closed.
File separate_trace(abi::Channel& channel, pid_t task = 0);

/// Kills and reaps every child of this process, which is a subreaper and so inherits theirs.
void kill_descendants();

/// A server's sleep until a child changes state. It tells when the server itself has been kept from
/// running, as in a suspended job or machine, and takes that time off the run's.
class Sleeper {
public:
    /// At most `time`, and at most 20 ms. Returns whether SIGCHLD came, which must be blocked.
    bool sleep(std::int64_t time);
    /// Before the clock is read for a run that began at `start`; 0 if there is none.
    void excuse_pause(abi::RunReport& run, std::int64_t start);

private:
    std::int64_t due_ = abi::now();
};

/// Decides how long a server waits for a run. SIGCHLD must be blocked.
class RunTimer {
public:
    explicit RunTimer(abi::Channel& channel, std::int64_t start = abi::now());

    /// Sleeps until a child changes state. Returns false once time is up. It may also return
    /// after `longest`, if that is not 0.
    [[nodiscard]] bool wait(std::int64_t longest = 0);
    /// Records how the run's first process ended. Its descendants get a short while to finish,
    /// unless they are a daemon's.
    void first_process_ended(int wait_status);
    /// Descendants that end by themselves count towards the run's duration.
    void all_ended();
    /// The time so far, without what is excused and with what is skipped.
    [[nodiscard]] std::int64_t own_time() const;

private:
    abi::Control& control_;
    std::int64_t start_;
    std::int64_t timeout_;
    bool may_detach_;
    bool ended_ = false;
    Sleeper sleeper_;
};

/// Waits for a run that is not traced with ptrace, and leaves none of its processes.
void await_run(abi::Channel& channel, pid_t first_process, std::int64_t start = abi::now());

/// The same for a process that makes runs by itself until one does not end well. Returns false if
/// it ended between two. `is_nested` says that the caller serves a second snapshot.
bool await_runs(abi::Channel& channel, pid_t process, bool is_nested);

}  // namespace branchfuzz::serve
