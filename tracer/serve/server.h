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
    explicit Server(abi::Channel& channel, const Workspace::Keeper* keeper = nullptr);

    /// How much a run needs done before it starts.
    enum class Preparation : std::uint8_t { nothing, input_file, whole_folder };

    /// Waits for an input, and puts it in place.
    void begin_run(Preparation preparation = Preparation::whole_folder);

    /// Keeps the run's report, or hands the batch back to the engine.
    void end_run();
    /// Moves this object's descriptors to `lowest` or above. False if there is no room.
    bool move_descriptors(int lowest) { return workspace_.move_descriptors(lowest); }

    /// That of the current run.
    static std::span<const std::uint8_t> input_of(abi::Channel& channel);
    /// What the input's file holds in it: the input, or a function's lead-in.
    static std::span<const std::uint8_t> file_of(abi::Channel& channel);

private:
    bool set_aside();

    abi::Channel& channel_;
    Workspace workspace_;
};

/// Tells the engine why the program cannot be forked where it is, and ends this process.
[[noreturn]] void decline_to_fork(abi::Channel& channel, abi::ForkObstacle obstacle);

/// Declines to fork if what process `pid` (0: this one) has done so far would be lost to its runs,
/// or shared between them.
void check_forkable(abi::Channel& channel, pid_t pid);

/// Refuses the run if `result`, from starting a process, is an error.
void check_started(abi::Channel& channel, long result);

}  // namespace branchfuzz::serve
