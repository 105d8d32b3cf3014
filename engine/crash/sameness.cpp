#include "engine/crash/sameness.h"

#include <algorithm>

#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

using OutcomeKind = Outcome::Kind;

/// An input that takes far longer than the first is no better, and is not waited for.
Duration patience_for(const Outcome& first, Duration timeout) {
    return std::min<Duration>(timeout, (first.duration * 10) + std::chrono::milliseconds(200));
}

struct EdgeSet final : TraceSink {
    EdgeSet(Tracer& tracer, ByteView input, Duration timeout, Schedule schedule) {
        tracer.run({&input, 1}, timeout, *this, {&schedule, 1});
    }

    bool on_run_end(std::size_t /*index*/, const Outcome& ended, const EdgeCounts& run) override {
        outcome = ended;
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
            if (run.counts[i] != 0) edges.push_back(run.edges[i]);
        }
        std::ranges::sort(edges);
        edges.erase(std::ranges::unique(edges).begin(), edges.end());
        return true;
    }

    [[nodiscard]] std::vector<Edge> differences(const EdgeSet& other) const {
        std::vector<Edge> found;
        std::ranges::set_symmetric_difference(edges, other.edges, std::back_inserter(found));
        return found;
    }

    Outcome outcome;
    std::vector<Edge> edges;
};

}  // namespace

Reducer::Test same_crash(const Examination& crash, Examiner& examiner, Tracer& quick,
                         Duration timeout, const CrashTest& also) {
    const CrashRecord& record = crash.record;
    const int signal = record.outcome.crash.signal;
    const auto has_signal = [signal](const Outcome& outcome) {
        return outcome.kind == OutcomeKind::crashed && outcome.crash.signal == signal;
    };
    const Schedule schedule = record.schedule;
    // A race repeats only under its schedule, so there the traced run has the say.
    const bool is_race = schedule != kUsualSchedule;
    const Outcome traced = run_for_outcome(quick, record.input, timeout, schedule);
    const bool is_silent = record.outcome.is_memory_error() && !crash.is_confirmed();
    const bool is_steady =
        is_race || is_silent || record.reproduced.crashes == record.reproduced.runs;
    const bool can_screen = is_steady && has_signal(traced);
    const Duration screen_patience = patience_for(traced, timeout);
    const Examiner::Request request{.timeout = patience_for(record.outcome, timeout),
                                    .tries = is_steady ? 1 : 5,
                                    .schedule = schedule,
                                    .seeks_schedule = false,
                                    .watches_block = false};

    return [=, &crash, &examiner, &quick](ByteView input) {
        if (can_screen && !has_signal(run_for_outcome(quick, input, screen_patience, schedule)))
            return false;
        Examiner::Request own = request;
        own.input = input;
        const Examination found = examiner.examine(own);
        return (is_race || is_silent || found.is_confirmed()) && has_signal(found.record.outcome) &&
               found.group == crash.group && (found.has_history || !crash.has_history) &&
               (!also || also(found));
    };
}

Reducer::Test same_edges(ByteView input, Schedule schedule, Tracer& tracer, Duration timeout) {
    constexpr int kReruns = 3;
    const EdgeSet first(tracer, input, timeout, schedule);
    if (first.outcome.kind == OutcomeKind::refused) throw Error("{}", first.outcome.refusal);
    const Duration patience = patience_for(first.outcome, timeout);
    std::set<Edge> unstable;
    for (int i = 0; i < kReruns && first.outcome.kind == OutcomeKind::exited; ++i) {
        for (const Edge edge : first.differences({tracer, input, timeout, schedule}))
            unstable.insert(edge);
    }
    return [=, &tracer](ByteView candidate) {
        const EdgeSet run(tracer, candidate, patience, schedule);
        return run.outcome.kind == first.outcome.kind &&
               std::ranges::all_of(first.differences(run),
                                   [&](Edge edge) { return unstable.contains(edge); });
    };
}

}  // namespace branchfuzz
