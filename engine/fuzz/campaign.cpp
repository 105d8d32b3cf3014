#include "engine/fuzz/campaign.h"

#include <fmt/core.h>

#include "engine/fuzz/disk_room.h"
#include "engine/fuzz/earlier_findings.h"
#include "engine/fuzz/importer.h"
#include "engine/fuzz/late_starts.h"
#include "engine/fuzz/pipeline.h"
#include "engine/fuzz/queue_check.h"
#include "engine/fuzz/reporter.h"
#include "engine/fuzz/seeding.h"
#include "engine/fuzz/target_check.h"
#include "engine/mutate/module_strings.h"
#include "tracer/base/log.h"
#include "tracer/base/numbers.h"

namespace branchfuzz {
namespace {

struct FuzzJob {
    /// If there is neither, the job is the assignment.
    std::optional<Inbox::Delivery> imports;
    std::optional<SlowInputs::Item> slow;
    Scheduler::Assignment assignment;
    std::vector<Find> finds;
};

void work_on(CampaignState& state, Worker& worker, FuzzJob& job) {
    const Duration start = state.progress.elapsed();
    worker.follow_snapshot_check();
    if (job.imports) {
        worker.import(
            read_new_inputs(job.imports->files, state.options.largest_input, state.known_inputs),
            job.imports->source, job.finds);
    } else if (job.slow) {
        if (job.slow->data.size() <= state.options.largest_input)
            worker.finish(*job.slow, job.finds);
        state.findings.slow_inputs.spent(state.progress.elapsed() - start);
    } else {
        worker.fuzz(job.assignment, job.finds);
        (job.assignment.solves ? state.progress.solving_time : state.progress.mutating_time) +=
            (state.progress.elapsed() - start).count();
    }
}

/// Solving gets a start, and then a quarter of the effort, or half for a focus. On a slow program
/// effort says little of what logged runs cost, so it also gets only a quarter of the time; and
/// mutants go first, since it makes many runs before its first find. Logged runs go one at a time,
/// so the same holds where batches are dear.
bool may_solve(const CampaignState& state, bool is_for_focus) {
    constexpr Effort kStart = 10'000 * kRunEffort;
    constexpr int kRunsToSolve = 128;
    const Progress& progress = state.progress;
    const bool is_timed =
        progress.are_runs_slow() || (state.options.are_batches_dear && !state.options.must_repeat);
    const bool has_time =
        !is_timed || Duration(progress.mutating_time - (3 * progress.solving_time)) >
                         progress.run_time.load() * kRunsToSolve;
    // Whole solvings of the seeds would spend the start before a focus had taken a step.
    const Effort start = is_for_focus || !state.focus.is_under_way() ? kStart : 0;
    return has_time &&
           progress.solving_effort < start + (progress.mutating_effort / (is_for_focus ? 1 : 3));
}

void learn_module_strings(CampaignState& state) {
    for (const ModuleId module : state.edges.modules()) {
        for (const Bytes& word : words_in(state.modules.at(module)))
            state.tokens.add(Tokens::Source::module, word);
    }
}

void fuzz(CampaignState& state, std::deque<Worker>& workers, const LateStarts& late,
          QueueCheck& check) {
    Importer importer({state.folder.path(), state.options.foreign_folders});
    run_pipeline<FuzzJob>(
        workers, state.progress,
        [&](FuzzJob& job) {
            if (state.progress.is_over()) return false;
            job.imports = importer.next();
            if (!job.imports)
                job.slow =
                    state.findings.slow_inputs.take(state.progress.elapsed(), workers.size());
            if (job.imports || job.slow) return true;
            const std::optional<EdgeIndex> near = state.focus.choose();
            const bool can_solve = workers.front().can_solve() && late.are_solvers_ready();
            job.assignment =
                state.scheduler.next(can_solve && may_solve(state, near.has_value()), near);
            return true;
        },
        [&](Worker& worker, FuzzJob& job) {
            work_on(state, worker, job);
            // The checked copy of the target shares the first worker's core.
            if (&worker == &workers.front()) check.catch_up();
        },
        [&](FuzzJob& job) { admit_finds(state, job.finds); });
}

void seed_and_fuzz(CampaignState& state, std::deque<Worker>& workers, CheckedTarget checked) {
    try {
        seed_corpus(state, workers);
    } catch (const Interrupted&) {
        return;
    }
    learn_module_strings(state);
    if (!state.progress.is_loading) state.focus.start(state.modules, state.symbolizer);
    QueueCheck check(state, workers.size(), checked.start_time);
    if (!state.progress.is_over()) {
        LateStarts late(state, workers, std::move(checked));
        fuzz(state, workers, late, check);
        state.focus.finish();
        late.finish();
    }
    check.finish();
}

void save_the_rest(CampaignState& state, Reporter& reporter) {
    state.progress.stop();
    state.queue_writer.flush();
    const SlowInputs& slow = state.findings.slow_inputs;
    with_room(state.progress, [&] { state.folder.write_postponed(slow.save()); });
    if (slow.size() != 0)
        note(fmt::format("a resume will run {} in full, which may be hangs",
                         counted(slow.size(), "slow mutant")));
    reporter.finish();
}

void announce(const CampaignState& state, const Tracer::Description& tracer, std::size_t workers) {
    note(fmt::format("fuzzing {} under the tracer {} in {} mode, with {} worker{} and seed {}",
                     shown(state.options.banner), tracer.name(), name_of(tracer.mode), workers,
                     workers == 1 ? "" : "s", state.options.random_seed));
    if (!tracer.mode_reason.empty()) {
        warn(fmt::format("each run {}, which is slow, because {}",
                         tracer.mode == Mode::fork ? "is a fork" : "starts the program anew",
                         tracer.mode_reason));
    }
    if (!tracer.snapshot_place.empty()) note("the snapshot is " + tracer.snapshot_place);
    note("the target " + describe(tracer.containment));
    if (const std::size_t earlier = state.folder.queue().earlier().size(); earlier != 0) {
        note(fmt::format("resuming {} with {} inputs", shown(state.folder.path()), earlier));
    }
}

}  // namespace

CampaignResult run_campaign(const CampaignOptions& options, CampaignFolder& folder,
                            const ModuleSet& modules,
                            const std::function<std::vector<WorkerTracers>()>& make_tracers) {
    CampaignState state(options, folder, modules);
    std::deque<Worker> workers;
    CampaignResult result;
    std::optional<Reporter> reporter;
    try {
        for (WorkerTracers& set : make_tracers())
            workers.emplace_back(state, std::move(set), workers.size());
        if (!options.seeds.empty()) recognise_findings(state, workers.front().runner());
        CheckedTarget checked = check_target(state, workers);
        const Tracer::Description tracer = workers.front().tracer().describe();
        announce(state, tracer, workers.size());
        reporter.emplace(state, tracer, workers.size());
        seed_and_fuzz(state, workers, std::move(checked));
    } catch (const Interrupted&) {
        note("the campaign was ended before fuzzing began");
    } catch (const ProgramReplaced& replaced) {
        result.replaced = replaced.path;
    } catch (...) {
        // Or the queue's writer could wait for room for ever.
        state.progress.stop();
        throw;
    }
    if (reporter) save_the_rest(state, *reporter);
    result.crash_confirmed = state.findings.crash_confirmed();
    result.runs = state.progress.runs;
    return result;
}

}  // namespace branchfuzz
