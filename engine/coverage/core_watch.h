#pragma once

#include "tracer/model/outcome.h"

namespace branchfuzz {

/// Of the processes below the calling thread, with those that they have reaped.
Duration cpu_time_of_own_processes();

/// Tells a run that has used up its time from one that a busy machine has kept waiting. It counts
/// the CPU time of the processes that the calling thread has started, so it is for one thread.
class CoreWatch {
public:
    explicit CoreWatch(Duration timeout) : timeout_(timeout) {}

    /// Looks at the processes now and then, and so costs short runs next to nothing.
    void before_run();
    /// Whether they have been off their core for at most a quarter of the timeout, in the last run.
    [[nodiscard]] bool had_core() const;

private:
    Duration timeout_;
    /// The last look.
    std::chrono::steady_clock::time_point time_;
    Duration cpu_time_{};
};

}  // namespace branchfuzz
