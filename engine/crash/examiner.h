#pragma once

#include <memory>
#include <optional>

#include "engine/crash/crash_group.h"
#include "engine/crash/error_tail.h"
#include "engine/crash/run_recorder.h"

namespace branchfuzz {

/// The copies of a target that a finding is looked into with.
struct ExaminerTracers {
    /// Where their standard error goes.
    std::unique_ptr<ErrorTail> errors;
    /// The untouched program.
    std::unique_ptr<Tracer> native;
    /// Branches in order, if it can give them.
    std::unique_ptr<Tracer> ordered;
    /// How to make them again, for a record.
    TargetRecord target;
    /// For a target with --socket: tells what it answers under the tracer. Else null.
    std::unique_ptr<Tracer> rehearsal{};
    /// For a target whose memory is checked, as `ordered`'s then is: a quicker one. Else null.
    std::unique_ptr<Tracer> checked{};
};

/// The run in which a fuzzer met a crash. It is valid while its tracer is in `on_run_end`.
struct OriginalRun {
    const Outcome& outcome;
    const EdgeCounts& counts;
    Tracer& tracer;
};

struct Examination {
    /// The untouched program crashes too.
    [[nodiscard]] bool is_confirmed() const {
        return record.outcome.is_memory_error() ? record.reproduced.crashes != 0
                                                : record.native && record.crashed();
    }

    /// Two checked runs, each from a fresh start, have made the memory error.
    [[nodiscard]] bool is_repeated_error() const { return record.checked.crashes >= 2; }

    CrashRecord record;
    /// If it crashed.
    CrashGroup group;
    /// The group comes from the crash's own branches.
    bool has_history = false;
    /// The conditional branch by which the program has chosen to fail; outside if none is known.
    Location failed_check{};
};

/// Decides whether a finding is the program's own, which one it is, and how it came about.
class Examiner {
public:
    /// The n of "reproduced k of n".
    static constexpr std::uint64_t kReproductionRuns = 10;

    struct Request {
        ByteView input;
        Duration timeout{};
        /// How often the untouched program is run, unless it crashes or hangs. A crash that hangs
        /// on a race, or on a real clock, may need more than one try.
        int tries = 3;
        /// Trace the run even if nothing has crashed. After a hang the examiner is of no further
        /// use.
        bool traces_any_run = false;
        bool timing = false;
        /// If it is interrupted while it traces a confirmed crash, it gives that with no history.
        bool settles_for_confirmation = false;
        const OriginalRun* original = nullptr;
        /// For the traced run, which a seeded one always gets.
        Schedule schedule = kUsualSchedule;
        /// If the run under a seeded schedule exits, others are tried. A schedule counts branches,
        /// so with another build it may miss a race that is still there.
        bool seeks_schedule = true;
        /// For a memory error, the trace shows where its block was allocated and freed.
        bool watches_block = true;
    };

    Examiner(ExaminerTracers tracers, const ModuleSet& modules, const Symbolizer& symbolizer)
        : tracers_(std::move(tracers)), guide_(modules, symbolizer) {}

    Examination examine(const Request& request);
    /// Runs a crash's input on the untouched program until that has run kReproductionRuns times, or
    /// for some seconds, and counts the crashes with its signal.
    void count_reproductions(CrashRecord& record, Duration timeout) const;

    [[nodiscard]] Outcome run_natively(ByteView input, Duration timeout) const;
    [[nodiscard]] CodeGuide& guide() { return guide_; }
    /// As Tracer has them.
    [[nodiscard]] std::vector<std::string> modules_seen() const;

private:
    void confirm(const Request& request, CrashRecord& record) const;
    std::optional<TracedRun> trace_memory_error(const Request& request, CrashRecord& record);
    std::optional<TracedRun> record_original(const Request& request, CrashRecord& record);
    std::optional<TracedRun> rerun(const Request& request, CrashRecord& record);
    TracedRun trace(const Request& request, Duration timeout, CrashRecord& record);
    [[nodiscard]] std::optional<Schedule> find_failing_schedule(const Request& request,
                                                                Duration timeout) const;
    Examination conclude(CrashRecord record, std::optional<TracedRun> traced, Duration timeout);

    ExaminerTracers tracers_;
    CodeGuide guide_;
};

/// The record of a trace that was made elsewhere, which `play` gives to a sink.
CrashRecord examine_recording(CodeGuide& guide, const std::function<void(TraceSink&)>& play);

}  // namespace branchfuzz
