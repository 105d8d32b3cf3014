#include "engine/cli/target_trial.h"

#include <set>

#include "engine/cli/function_options.h"
#include "engine/cli/target_study.h"
#include "engine/cli/tracer_choice.h"
#include "engine/feedback/snapshot_check.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

using namespace std::chrono_literals;
using Stopwatch = std::chrono::steady_clock;

/// Compares each run with the first.
struct Comparison final : TraceSink {
    bool on_run_end(std::size_t /*index*/, const Outcome& ended, const EdgeCounts& run) override {
        if (runs++ == 0) {
            outcome = ended;
            first.assign(run.counts.begin(), run.counts.end());
        }
        if (!other_outcome && !end_alike(outcome, ended)) other_outcome = ended;
        // This is part of the time that is measured.
        if (varies.size() == first.size() &&
            std::equal(first.begin(), first.end(), run.counts.begin(), run.counts.end()))
            return true;
        first.resize(std::max(first.size(), run.counts.size()));
        varies.resize(first.size());
        for (std::size_t i = 0; i < run.counts.size(); ++i) {
            if (run.counts[i] != first[i]) varies[i] = true;
        }
        return true;
    }

    std::size_t runs = 0;
    Outcome outcome;
    std::optional<Outcome> other_outcome;
    std::vector<std::uint32_t> first;
    std::vector<bool> varies;
};

}  // namespace

bool end_alike(const Outcome& first, const Outcome& second) {
    if (first.kind != second.kind) return false;
    if (first.kind == Outcome::Kind::crashed) return first.crash.signal == second.crash.signal;
    return first.kind != Outcome::Kind::exited || first.status == second.status;
}

Duration trial_timeout(const Target& target) {
    return target.timeout ? target.timeout->limit : 10s;
}

TargetTrial try_target(const Target& target, ByteView input, std::size_t most_runs, int core) {
    ModuleSet modules;
    const auto tracer =
        target.make_tracer(modules, {core, std::max(input.size(), Placement{}.largest_input)});
    TargetTrial trial;
    Comparison comparison;
    const Duration timeout = trial_timeout(target);
    tracer->run({&input, 1}, timeout, comparison);

    // Not the first run, which translates.
    const Stopwatch::time_point start = Stopwatch::now();
    const std::vector<ByteView> batch(comparison.outcome.real_time() < 10ms ? 32 : 1, input);
    while (comparison.runs < most_runs && Stopwatch::now() - start < 1s &&
           comparison.outcome.kind != Outcome::Kind::timed_out) {
        tracer->run(batch, timeout, comparison);
    }
    trial.runs = comparison.runs;
    trial.runs_per_second = static_cast<double>(trial.runs - 1) /
                            std::chrono::duration<double>(Stopwatch::now() - start).count();

    trial.description = tracer->describe();
    trial.outcome = comparison.outcome;
    trial.other_outcome = comparison.other_outcome;
    for (std::size_t i = 0; i < comparison.first.size(); ++i) {
        if (comparison.first[i] == 0 && !comparison.varies[i]) continue;
        ++trial.edges;
        if (!comparison.varies[i]) ++trial.stable_edges;
    }
    const Words seen = tracer->modules_seen();
    for (const std::string& name : std::set(seen.begin(), seen.end()))
        (abi::is_covered(target.spec.modules, name.c_str()) ? trial.covered : trial.not_covered)
            .push_back(name);
    return trial;
}

void settle_target(Target& target, std::span<const InputFile> inputs, TakesPt when) {
    const std::vector<Bytes> samples = samples_of(inputs);
    settle_function(target, samples);
    choose_tracer(target, samples, when);
    ModuleSet modules;
    const auto restored = study_quietly(target, samples.front(), modules);
    if (restored->describe().mode != Mode::snapshot) return;
    const Duration timeout = target.timeout ? target.timeout->limit : 1s;
    if (!SnapshotCheck(*restored, samples.front(), timeout).differs_from([&] {
            return fresh_twin(target).make_tracer(modules, {});
        }))
        return;
    target.spec.snapshot_refusal = kSnapshotsDiffer;
    note(fmt::format("each run is a fork, because {}", kSnapshotsDiffer));
}

}  // namespace branchfuzz
