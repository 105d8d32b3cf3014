/// The seam between the ways of watching a program and the readers of what it did.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tracer/base/bytes.h"
#include "tracer/model/compares.h"
#include "tracer/model/kinds.h"
#include "tracer/model/location.h"
#include "tracer/model/outcome.h"
#include "tracer/model/wants.h"

namespace branchfuzz {

/// What happens between branches.
struct Event {
    enum class Kind : std::uint8_t {
        entered,  ///< Execution comes to covered code at `location`, from outside or from the
                  ///< kernel.
        thread,   ///< Thread `number` runs from here on.
        signal,   ///< The thread takes signal `number`.
        gap,      ///< Trace is missing.
    };

    Kind kind;
    Location location{};
    std::uint32_t number = 0;
    /// For `entered`: execution goes on where an interrupt stopped it.
    bool resumes = false;
};

/// What a trace's timing packets tell. All of it is an estimate, and zero is not known.
struct Clock {
    bool operator==(const Clock&) const = default;

    /// The time stamp counter.
    std::uint64_t ticks = 0;
    /// The same moment by perf's clock, if the recording says how to convert.
    std::uint64_t nanoseconds = 0;
    /// Core cycles since the trace began, without those in which tracing was off.
    std::uint64_t cycles = 0;
};

/// A run's bitmap: `counts[i]` is how often it took `edges[i]`.
///
/// A tracer's edges keep their indices for as long as it lives, and new ones are added at the end.
/// So a sink may keep arrays in the same order, and compare whole vectors at a time.
struct EdgeCounts {
    std::span<const Edge> edges;
    std::span<const std::uint32_t> counts;

    /// A count that does not fit is UINT32_MAX in `counts`, and has the rest here.
    struct Excess {
        std::uint32_t index;
        std::uint64_t count;
    };
    std::span<const Excess> excess{};
};

/// Receives what runs did. The spans that it is given are valid during the call.
class TraceSink {
public:
    virtual ~TraceSink() = default;

    [[nodiscard]] virtual Wants wants() const { return {}; }
    virtual void on_branches(std::span<const Branch> /*branches*/) {}
    virtual void on_event(const Event& /*event*/) {}
    /// The time of the branches and events that follow. Only a trace with timing packets has any.
    virtual void on_clock(const Clock& /*clock*/) {}
    /// Just before the end of the run that made them.
    virtual void on_compares(Compares&& /*compares*/) {}
    /// Run `index` of the batch has ended. Returns whether to go on with the next.
    virtual bool on_run_end(std::size_t index, const Outcome& outcome,
                            const EdgeCounts& counts) = 0;
};

/// What a target is kept from.
struct Containment {
    /// Writing outside its own folders.
    bool files = false;
    bool network = false;
    /// Signalling other processes.
    bool signals = false;
};

/// Continues the sentence "the target ...".
std::string describe(const Containment& containment);

/// Runs inputs. A crash is an Outcome; a tracer that cannot go on throws an Error. Not thread-safe,
/// but not tied to a thread.
class Tracer {
public:
    struct Description {
        /// Such as "soft", or "bts-model".
        [[nodiscard]] std::string name() const;

        TracerKind kind = TracerKind::native;
        /// A model stands in for the CPU.
        bool is_simulated = false;
        Mode mode = Mode::automatic;
        /// Why the mode is not the fastest, if it was chosen and not asked for.
        std::string mode_reason;
        /// In snapshot mode, words that continue "the snapshot is".
        std::string snapshot_place;
        /// The same as a note for TargetSpec, which only the translator understands.
        std::uint32_t snapshot_before = 0;
        /// How long the program took to get to the point at which its runs start.
        Duration start_up_time{};
        /// The snapshot is in a launcher's child, so a run's status is that child's.
        bool follows_child = false;
        /// That child is a server's, whose other processes also add to the counts of a fresh run.
        bool leaves_covered_code = false;
        /// The program is known to execute no other before it uses its input.
        bool starts_alone = false;
        /// How many runs have started from a second snapshot.
        std::uint64_t nested_runs = 0;
        Containment containment;
        bool gives_order = false;
        /// Each copy of the target has a file of its own at the path of -f.
        bool has_private_input = false;
        /// Unless empty, memory is to be checked, and some or all of the heap that runs have used
        /// is not. It continues "because".
        std::string heap_problem{};
    };

    struct Batch {
        std::span<const ByteView> inputs;
        Duration timeout{};
        /// One for each input, or none for the usual one. Only the translator follows them.
        std::span<const Schedule> schedules{};
        /// For one input of an untouched server: the conversation of its traced run. What the
        /// messages repeat of that is sent as this server has said it (warden/echoes.h).
        const Conversation* expected = nullptr;
    };

    virtual ~Tracer() = default;

    /// Starts the target, unless it is running, and so decides the mode. A run does that too.
    virtual void start() = 0;
    /// Valid once the target has been started. Runs can change the mode.
    [[nodiscard]] virtual Description describe() const = 0;
    virtual void run_batch(const Batch& batch, TraceSink& sink) = 0;
    void run(std::span<const ByteView> inputs, Duration timeout, TraceSink& sink,
             std::span<const Schedule> schedules = {}) {
        run_batch({inputs, timeout, schedules}, sink);
    }
    /// Gives the run that has just ended to `sink` as well, in order and with its start-up, without
    /// running anything. To be called from `on_run_end`. False if the run's trace was not kept.
    virtual bool replay_last_run(TraceSink& /*sink*/) { return false; }
    /// The inputs that the crashed process had been given before the one that crashed it, oldest
    /// first, if it was persistent. To be called from `on_run_end`.
    [[nodiscard]] virtual std::vector<Bytes> earlier_inputs() const { return {}; }
    /// The next run is that of a new server, and under hardware of a new event.
    virtual void restart() {}
    /// From the next run on, which is then that of a new server, the trace shows where the heap
    /// block of this number is allocated and freed. 0 is none.
    virtual void watch_block(std::uint32_t /*number*/) {}

    /// Later runs are not restored from a snapshot. `reason` continues "because".
    virtual void give_up_snapshots(const std::string& /*reason*/) {}
    /// The file names of the modules that runs have executed or loaded so far, covered or not.
    [[nodiscard]] virtual std::vector<std::string> modules_seen() const = 0;
};

/// Runs one input for its outcome alone.
Outcome run_for_outcome(Tracer& tracer, ByteView input, Duration timeout,
                        Schedule schedule = kUsualSchedule, const Conversation* expected = nullptr);

}  // namespace branchfuzz
