#pragma once

#include <array>
#include <cstdint>

#include "tracer/abi/channel.h"
#include "tracer/serve/workspace.h"

namespace branchfuzz::serve {

/// The server's side of the channel protocol.
class Server {
public:
    /// Makes this process the reaper of every run, and tells the engine that it is ready.
    explicit Server(abi::Channel& channel);

    /// Waits for an input, and puts it in place.
    void begin_run();
    /// Keeps the run's report, or hands the batch back to the engine.
    void end_run();

private:
    bool set_aside();

    abi::Channel& channel_;
    Workspace workspace_;
    std::uint32_t served_;
    /// The input that is run next. The rest is about the runs before it in the batch.
    std::uint32_t position_ = 0;
    std::uint32_t counts_used_ = 0;
    std::int64_t time_used_ = 0;
};

/// Tells the engine why the program cannot be forked at its entry point, and ends this process.
[[noreturn]] void decline_to_fork(abi::Channel& channel, abi::ForkObstacle obstacle);

/// Declines to fork if what process `pid` (0: this one) has done so far would be lost to its runs,
/// or shared between them.
void check_forkable(abi::Channel& channel, pid_t pid);

/// Refuses the run if `result`, from starting a process, is an error.
void check_started(abi::Channel& channel, long result);

}  // namespace branchfuzz::serve
