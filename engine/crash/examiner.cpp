#include "engine/crash/examiner.h"

#include "engine/crash/hang_loop.h"
#include "engine/crash/verdict.h"
#include "tracer/base/interrupt.h"

namespace branchfuzz {
namespace {

using OutcomeKind = Outcome::Kind;
using TraceOrigin = CrashRecord::TraceOrigin;

constexpr std::size_t kStandardErrorKept = 4096;

/// Whether the traced run ended as the record's did.
bool agrees(const CrashRecord& record, const TracedRun& traced) {
    const Outcome& expected = record.outcome;
    if (expected.kind != traced.outcome.kind) return false;
    return record.crashed()
               ? is_same_crash(expected.crash, traced.outcome.crash, traced.thread_state)
               : expected.kind != OutcomeKind::exited || expected.status == traced.outcome.status;
}

/// For a run with the same input, under a slower tracer.
Duration patience_after(const Outcome& outcome, Duration timeout) {
    // Decoding a trace in order takes far longer than making it.
    constexpr int kTracingSlowdown = 200;
    const bool hangs = outcome.kind == OutcomeKind::timed_out;
    return timeout + (hangs ? Duration{} : outcome.real_time() * kTracingSlowdown);
}

void keep_edges(const EdgeCounts& run, CrashRecord& record) {
    for (std::size_t i = 0; i < run.counts.size(); ++i) {
        if (run.counts[i] != 0) record.edges[run.edges[i]] += run.counts[i];
    }
}

/// Whether all of our messages in `actual` are as in `expected`.
bool has_sent_only(const Conversation& actual, const Conversation& expected) {
    return std::ranges::all_of(actual, [&](const Utterance& each) {
        return !each.is_ours || std::ranges::count(expected, each) != 0;
    });
}

std::string describe_other_ending(const ModuleSet& modules, const Outcome& outcome) {
    if (outcome.kind != OutcomeKind::crashed) return describe(outcome);
    return fmt::format("{} at {}", describe(outcome), modules.describe(outcome.crash.location));
}

}  // namespace

Examination Examiner::examine(const Request& request) {
    CrashRecord record;
    record.target = tracers_.target;
    record.input.assign(request.input.begin(), request.input.end());
    record.schedule = request.schedule;
    confirm(request, record);
    std::optional<TracedRun> traced;
    try {
        if (tracers_.checked) traced = trace_memory_error(request, record);
        if (!traced) traced = record_original(request, record);
        if (!traced &&
            (record.crashed() || request.traces_any_run || request.schedule != kUsualSchedule))
            traced = rerun(request, record);
    } catch (const Interrupted&) {
        if (!request.settles_for_confirmation || !record.native || !record.crashed()) throw;
        record.origin = TraceOrigin::none;
        return conclude(std::move(record), std::nullopt, request.timeout);
    }

    // A rerun that does not crash says less than the original's counts.
    if (request.original != nullptr && (!traced || traced->outcome.kind != OutcomeKind::crashed)) {
        traced.reset();
        record.origin = TraceOrigin::none;
        record.tracer = request.original->tracer.describe().name();
        keep_edges(request.original->counts, record);
    }
    return conclude(std::move(record), std::move(traced), request.timeout);
}

/// Gives the record its outcome: the untouched program's, unless only the original run crashed.
void Examiner::confirm(const Request& request, CrashRecord& record) const {
    const auto deadline = std::chrono::steady_clock::now() + request.timeout;
    do {
        record.outcome = run_natively(request.input, request.timeout);
    } while (++record.reproduced.runs < static_cast<std::uint64_t>(request.tries) &&
             record.outcome.kind == OutcomeKind::exited &&
             std::chrono::steady_clock::now() < deadline);
    record.reproduced.crashes = record.crashed() ? 1 : 0;
    record.native = record.crashed() || request.original == nullptr;
    record.native_ending = describe(record.outcome);
    if (record.native) {
        record.standard_error = tracers_.errors->take();
    } else {
        record.outcome = request.original->outcome;
    }
}

/// Nothing unless a checked run makes one, which then becomes the record's outcome.
std::optional<TracedRun> Examiner::trace_memory_error(const Request& request, CrashRecord& record) {
    const Duration timeout = patience_after(record.outcome, request.timeout);
    const Outcome first =
        run_for_outcome(*tracers_.checked, request.input, timeout, request.schedule);
    // The untouched program's crash matters more than what correct programs do too.
    if (!first.is_memory_error() ||
        (record.native && record.crashed() && !first.crash.memory.is_grave() &&
         first.crash.memory.is_survived))
        return std::nullopt;

    const std::uint32_t block = request.watches_block ? first.crash.memory.block : 0;
    if (request.watches_block) tracers_.ordered->watch_block(block);
    TracedRun traced = record_run(guide_, {}, [&](TraceSink& sink) {
        tracers_.ordered->run({&request.input, 1}, timeout, sink, {&request.schedule, 1});
    });
    record.outcome = first;
    record.native = false;
    record.origin = TraceOrigin::rerun;
    record.tracer = tracers_.ordered->describe().name();
    record.checked = {1, 2};
    if (!agrees(record, traced)) return traced;

    record.checked = {2, 2};
    record.outcome = traced.outcome;
    if (traced.outcome.crash.memory.block == block) {
        record.allocation = traced.allocation;
        if (traced.outcome.crash.memory.is_freed) record.release = traced.release;
    }
    return traced;
}

std::optional<TracedRun> Examiner::record_original(const Request& request, CrashRecord& record) {
    const OriginalRun* original = request.original;
    // A trace with gaps is worth keeping only if the crash may never come again.
    if (original == nullptr || (record.native && !original->outcome.trace_whole))
        return std::nullopt;
    bool was_kept = false;
    TracedRun traced = record_run(guide_, {}, [&](TraceSink& sink) {
        was_kept = original->tracer.replay_last_run(sink);
        sink.on_run_end(0, original->outcome, {});
    });
    if (!was_kept || !agrees(record, traced)) return std::nullopt;
    record.origin = TraceOrigin::original;
    record.tracer = original->tracer.describe().name();
    return traced;
}

std::optional<TracedRun> Examiner::rerun(const Request& request, CrashRecord& record) {
    tracers_.ordered->start();
    const Tracer::Description tracer = tracers_.ordered->describe();
    record.tracer = tracer.name();
    if (!tracer.gives_order) return std::nullopt;
    record.origin = TraceOrigin::rerun;
    const Duration timeout = patience_after(record.outcome, request.timeout);

    if (request.schedule != kUsualSchedule) {
        TracedRun traced = trace(request, timeout, record);
        if (!request.seeks_schedule || traced.outcome.kind != OutcomeKind::exited ||
            !traced.outcome.has_threads)
            return traced;
        const std::optional<Schedule> other = find_failing_schedule(request, timeout);
        if (!other) return traced;
        record.schedule = *other;
        return trace(request, timeout, record);
    }
    for (int tries = 1;; ++tries) {
        TracedRun traced = trace(request, timeout, record);
        const bool may_yet_agree =
            record.crashed() && (traced.outcome.kind == OutcomeKind::exited ||
                                 traced.outcome.kind == OutcomeKind::crashed);
        if (agrees(record, traced) || !may_yet_agree || tries >= request.tries) return traced;
    }
}

/// Runs the record's input and schedule. If only this run fails, its outcome becomes the record's.
TracedRun Examiner::trace(const Request& request, Duration timeout, CrashRecord& record) {
    const bool hangs = record.outcome.kind == OutcomeKind::timed_out;
    tracers_.errors->take();
    TracedRun traced = record_run(guide_, {request.timing, hangs}, [&](TraceSink& sink) {
        tracers_.ordered->run({&request.input, 1}, timeout, sink, {&record.schedule, 1});
    });
    const bool only_it_crashes =
        traced.outcome.kind == OutcomeKind::crashed && !(record.native && record.crashed());
    const bool only_it_hangs = traced.outcome.kind == OutcomeKind::timed_out &&
                               record.outcome.kind == OutcomeKind::exited &&
                               record.schedule != kUsualSchedule;
    if (only_it_crashes || only_it_hangs) {
        record.outcome = traced.outcome;
        record.native = false;
        record.standard_error = tracers_.errors->take();
    }
    return traced;
}

/// Tries those after the request's, for some seconds.
std::optional<Schedule> Examiner::find_failing_schedule(const Request& request,
                                                        Duration timeout) const {
    constexpr Schedule kMostTries = 500;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    for (Schedule step = 1; step <= kMostTries && std::chrono::steady_clock::now() < deadline;
         ++step) {
        const Schedule schedule = request.schedule + step;
        if (run_for_outcome(*tracers_.ordered, request.input, timeout, schedule).kind !=
            OutcomeKind::exited)
            return schedule;
    }
    return std::nullopt;
}

Examination Examiner::conclude(CrashRecord record, std::optional<TracedRun> traced,
                               Duration timeout) {
    const ModuleSet& modules = guide_.modules();
    const TracedRun* const own = traced && agrees(record, *traced) ? &*traced : nullptr;
    Grouping grouping;
    if (record.crashed()) {
        const Crash& crash = record.outcome.crash;
        grouping = own != nullptr ? group_of(guide_, own->outcome.crash, own->thread_state,
                                             record.standard_error)
                                  : group_without_history(guide_, crash, record.standard_error);
        record.places = grouping.places;
        record.verdict =
            is_real_signal(crash.signal)
                ? judge_crash(guide_, crash, own != nullptr ? own->thread_state : ThreadState{})
                : judge_ending(crash, grouping.site);
    } else if (record.outcome.kind == OutcomeKind::timed_out) {
        if (own != nullptr)
            record.places = find_hang_loop(guide_, own->trace, own->thread_state.ending);
        record.verdict = {"hang", fmt::format("the program was still running after {} ms",
                                              timeout / std::chrono::milliseconds(1))};
    } else {
        record.verdict = {"no crash", "the program " + describe(record.outcome)};
    }

    if (traced) {
        if (own == nullptr) record.other_ending = describe_other_ending(modules, traced->outcome);
        record.outcome.trace_whole = traced->outcome.trace_whole;
        if (record.outcome.conversation.empty())
            record.outcome.conversation = std::move(traced->outcome.conversation);
        record.trace = std::move(traced->trace);
        record.ending = std::move(traced->thread_state.ending);
    }
    std::string& said = record.standard_error;
    said.erase(0, said.size() - std::min(said.size(), kStandardErrorKept));
    return {std::move(record), std::move(grouping.group), own != nullptr, grouping.check};
}

void Examiner::count_reproductions(CrashRecord& record, Duration timeout) const {
    const bool is_memory_error = record.outcome.is_memory_error();
    if (is_memory_error && record.reproduced.crashes == 0) return;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
    while (record.reproduced.runs < kReproductionRuns &&
           std::chrono::steady_clock::now() < deadline) {
        const Outcome outcome = run_natively(record.input, timeout);
        ++record.reproduced.runs;
        if (outcome.kind == OutcomeKind::crashed &&
            (is_memory_error || outcome.crash.signal == record.outcome.crash.signal))
            ++record.reproduced.crashes;
    }
}

Outcome Examiner::run_natively(ByteView input, Duration timeout) const {
    // Starting the target may run some of it, and what that prints is no part of the run.
    tracers_.native->start();
    tracers_.errors->take();
    if (!tracers_.rehearsal) return run_for_outcome(*tracers_.native, input, timeout);

    const Conversation expected = run_for_outcome(*tracers_.rehearsal, input, timeout).conversation;
    Outcome echoed = run_for_outcome(*tracers_.native, input, timeout, kUsualSchedule, &expected);
    if (echoed.kind != OutcomeKind::exited || has_sent_only(echoed.conversation, expected))
        return echoed;
    // A word that was taken for an echo may have been there by chance.
    Outcome plain = run_for_outcome(*tracers_.native, input, timeout);
    return plain.kind != OutcomeKind::exited ? plain : echoed;
}

std::vector<std::string> Examiner::modules_seen() const {
    std::vector<std::string> names = tracers_.native->modules_seen();
    std::ranges::move(tracers_.ordered->modules_seen(), std::back_inserter(names));
    return names;
}

CrashRecord examine_recording(CodeGuide& guide, const std::function<void(TraceSink&)>& play) {
    TracedRun traced = record_run(guide, {.timing = true}, play);
    CrashRecord record;
    record.outcome = traced.outcome;
    record.origin = TraceOrigin::recording;
    record.verdict = {"no verdict", "a recording does not say how its run ended"};
    record.trace = std::move(traced.trace);
    record.ending = std::move(traced.thread_state.ending);
    return record;
}

}  // namespace branchfuzz
