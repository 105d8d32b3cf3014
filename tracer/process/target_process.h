#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "tracer/abi/channel.h"
#include "tracer/base/bytes.h"
#include "tracer/marks/module_marker.h"
#include "tracer/model/outcome.h"
#include "tracer/process/target_spec.h"
#include "tracer/process/warden_process.h"

namespace branchfuzz {

/// What one copy of a target is given.
struct Placement {
    /// The core that it runs on; negative for any.
    int core = -1;
    std::size_t largest_input = 1 << 20;
    /// How many workers the command has, which share what a process may have of some things.
    std::size_t workers = 1;
    /// Which of those it belongs to, from 0.
    std::size_t worker = 0;
};

/// The engine's side of a channel: one copy of the target, translated or native, and the processes
/// around it. None of them outlives this object, or the engine.
class TargetProcess {
public:
    /// Called whenever the target waits for its trace to be read, and now and then in a long run.
    using Drain = std::function<void()>;
    /// Called before each attempt to start a server, to drop the trace so far.
    using Discard = std::function<void()>;

    TargetProcess(TargetSpec spec, abi::Execution execution, Placement placement);
    TargetProcess(const TargetProcess&) = delete;
    TargetProcess& operator=(const TargetProcess&) = delete;
    ~TargetProcess();

    [[nodiscard]] bool is_running() const { return warden_.pid() != 0; }
    /// What the translator's counters count besides edges, or in their place. A change ends the
    /// server.
    void choose_counting(bool arrivals, bool compares);
    /// `attach` is given each new warden before that starts anything. The target is then kept on
    /// one core, and drained as it runs.
    void trace_by_hardware(std::function<void(pid_t)> attach);
    /// Starts a server, in the fastest mode that suits the program. Throws an Error if the program
    /// cannot start.
    void start(const Drain& drain, const Discard& discard);
    /// Runs the first of `inputs`, and perhaps more. Returns how the last that it ran ended; a
    /// crash's location is left to the caller, which knows the modules. `schedules` has one for
    /// each input, or is empty. Afterwards the server may have to be started again.
    Outcome run(std::span<const ByteView> inputs, Duration timeout, const Drain& drain,
                std::span<const Schedule> schedules = {});

    /// Under `Execution::history`, a run is over once it has become a player. This then waits until
    /// a player has answered, and returns false if none will.
    bool await_player();

    /// Ends the server and all below it.
    void stop() { warden_.stop(); }
    /// Frees the memory that holds a large input. For when the last run has been read.
    void drop_input();

    struct EarlierRun {
        Outcome outcome;
        std::span<const std::uint32_t> counters;
    };
    /// How many inputs the last call of `run` ran before its last, and each of those runs.
    [[nodiscard]] std::size_t earlier_runs() const { return earlier_runs_; }
    [[nodiscard]] EarlierRun earlier_run(std::size_t index) const;

    /// What the last run's outcome has its crash from.
    [[nodiscard]] const abi::CrashReport& crash_report() const;

    [[nodiscard]] const ModuleMarker& marker() const { return marker_; }
    [[nodiscard]] abi::Channel& channel() const { return channel_; }
    [[nodiscard]] const TargetSpec& spec() const { return spec_; }
    [[nodiscard]] int core() const { return placement_.core; }
    [[nodiscard]] std::size_t workers() const { return placement_.workers; }
    /// That of the server. It is `automatic` until the first has been started.
    [[nodiscard]] Mode mode() const { return mode_; }
    [[nodiscard]] bool forks() const { return mode_ != Mode::exec; }
    /// What that refuses, the native supervisor may still run.
    [[nodiscard]] bool uses_native_cpu() const {
        return channel_.settings.execution == abi::Execution::direct;
    }
    /// There have been tries at a snapshot, and none has shown a program but the first.
    [[nodiscard]] bool starts_alone() const { return starts_alone_.value_or(false); }

    struct ModeReport {
        Mode mode;
        /// Why it is slower than it was free to be.
        std::string reason;
    };
    /// As `mode`, but runs that a snapshot cannot restore are forks.
    [[nodiscard]] ModeReport report_mode() const;
    /// Forks at the entry point from now on.
    void give_up_snapshots(std::string reason);

private:
    bool launch(Mode mode, const Drain& drain, const Discard& discard, int stderr_fd = -1);
    bool launch_once(Mode mode, int stderr_fd, const Drain& drain);
    bool await_server(Mode mode, const Drain& drain);
    [[nodiscard]] Mode fastest_mode() const;
    [[nodiscard]] Mode fastest_without_snapshot() const;
    void attach_tracer(const Drain& drain);
    [[nodiscard]] bool has_loader_failed() const;
    bool try_lazy_binding(const Drain& drain, const Discard& discard);
    void choose_mode(const Drain& drain, const Discard& discard);
    [[nodiscard]] std::string why_no_snapshot() const;

    [[nodiscard]] Descriptor open_output(const std::string& file) const;
    template <typename Done, typename GivesUp>
    bool wait_until(Done done, GivesUp gives_up, const Drain& drain);
    void throw_if_own_fault();
    std::size_t write_inputs(std::span<const ByteView> inputs, std::span<const Schedule> schedules);
    [[nodiscard]] Duration time_for_start_up() const;
    void answer_marks();

    TargetSpec spec_;
    abi::Execution execution_;
    Placement placement_;
    WardenProcess warden_;
    abi::Channel& channel_ = warden_.channel();

    ModuleMarker marker_{channel_, spec_.function.start(), spec_.function.end(),
                         spec_.known_errors};
    std::function<void(pid_t)> attach_;
    Mode mode_ = Mode::automatic;
    bool bind_now_ = true;
    std::optional<bool> starts_alone_;
    std::string mode_reason_;

    std::size_t earlier_runs_ = 0;
};

}  // namespace branchfuzz
