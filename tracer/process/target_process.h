#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <string>

#include "tracer/abi/channel.h"
#include "tracer/base/bytes.h"
#include "tracer/base/descriptor.h"
#include "tracer/base/shared_memory.h"
#include "tracer/model/outcome.h"
#include "tracer/process/target_spec.h"

namespace branchfuzz {

/// What one copy of a target is given.
struct Placement {
    /// The core that it runs on; negative for any.
    int core = -1;
    std::size_t largest_input = 1 << 20;
};

/// The engine's side of a channel: one copy of the target, translated or native, and the processes
/// around it. None of them outlives this object, or the engine.
class TargetProcess {
public:
    /// Called whenever the target waits for its trace to be read.
    using Drain = std::function<void()>;

    TargetProcess(TargetSpec spec, abi::Execution execution, Placement placement);
    TargetProcess(const TargetProcess&) = delete;
    TargetProcess& operator=(const TargetProcess&) = delete;
    ~TargetProcess() { stop(); }

    [[nodiscard]] bool is_running() const { return warden_ != 0; }
    /// Whether the translator counts arrivals too. A change ends the server.
    void count_arrivals(bool wanted);
    /// `attach` is given each new warden before that starts anything. The target is then kept on one
    /// core, and drained as it runs.
    void trace_by_hardware(std::function<void(pid_t)> attach);
    /// Starts a server, in the fastest mode that suits the program. `discard` is called before each
    /// attempt, to drop the trace so far. Throws an Error if the program cannot start.
    void start(const Drain& drain, const std::function<void()>& discard);
    /// Runs the first of `inputs`, and perhaps more. Returns how the last that it ran ended; a
    /// crash's location is left to the caller, which knows the modules.
    Outcome run(std::span<const ByteView> inputs, Duration timeout, const Drain& drain);

    /// Ends the server and all below it.
    void stop();

    struct EarlierRun {
        Outcome outcome;
        std::span<const std::uint32_t> counters;
    };
    /// How many inputs the last call of `run` ran before its last, and each of those runs.
    [[nodiscard]] std::size_t earlier_runs() const { return earlier_runs_; }
    [[nodiscard]] EarlierRun earlier_run(std::size_t index) const;

    [[nodiscard]] abi::Channel& channel() const { return channel_; }
    [[nodiscard]] const TargetSpec& spec() const { return spec_; }
    [[nodiscard]] int core() const { return placement_.core; }
    [[nodiscard]] bool forks() const { return forks_; }
    /// Why it does not fork although it was free to.
    [[nodiscard]] const std::string& mode_reason() const { return mode_reason_; }

private:
    bool launch(bool fork_server, int stderr_fd, const Drain& drain);
    void attach_tracer(const Drain& drain);
    void choose_mode(const Drain& drain, const std::function<void()>& discard);
    [[nodiscard]] std::string obstacle_text() const;
    [[nodiscard]] Descriptor open_output(const std::string& file) const;
    template <typename Done>
    bool wait_until(Done done, Duration patience, const Drain& drain);
    std::size_t write_inputs(std::span<const ByteView> inputs);
    [[nodiscard]] Outcome read_outcome() const;
    

    TargetSpec spec_;
    abi::Execution execution_;
    Placement placement_;
    SharedMemory memory_;
    abi::Channel& channel_;

    std::function<void(pid_t)> attach_;
    pid_t warden_ = 0;
    Descriptor lifeline_;
    bool mode_chosen_ = false;
    bool forks_ = false;
    bool bind_now_ = true;
    std::string mode_reason_;
    std::size_t earlier_runs_ = 0;
};

}  // namespace branchfuzz
