#include "engine/fuzz/campaign.h"

#include <fmt/core.h>

#include "engine/fuzz/calibration.h"
#include "engine/fuzz/importer.h"
#include "engine/fuzz/pipeline.h"
#include "engine/fuzz/reporter.h"
#include "engine/fuzz/seeding.h"
#include "engine/fuzz/target_check.h"
#include "engine/mutate/module_strings.h"
#include "tracer/base/log.h"

namespace branchfuzz {
namespace {

struct FuzzJob {
    /// If there are none, the job is the assignment.
    std::optional<Inbox::Delivery> imports;
    Scheduler::Assignment assignment;
    std::vector<Find> finds;
};

void work_on(CampaignState& state, Worker& worker, FuzzJob& job) {
    if (!job.imports) {
        worker.fuzz(job.assignment, job.finds);
        return;
    }
    worker.import(
        read_new_inputs(job.imports->files, state.options.largest_input, state.known_inputs),
        job.imports->source, job.finds);
}

void admit(CampaignState& state, FuzzJob& job) {
    for (Find& find : job.finds) {
        const std::size_t id =
            save_in_queue(state, find, find.novelty == Novelty::new_edge ? ",+cov" : "");
        state.scheduler.add(id, job.imports ? 0 : job.assignment.depth + 1, std::move(find.data),
                            find.profile);
        if (job.imports) ++state.progress.imported;
        Progress::set_to_now(state.progress.last_find);
    }
}

/// Solving gets a start, and then a quarter of the effort.
bool may_solve(const Progress& progress) {
    constexpr Effort kStart = 10'000 * kRunEffort;
    return progress.solving_effort < kStart + (progress.mutating_effort / 3);
}

void learn_module_strings(CampaignState& state) {
    for (const ModuleId module : state.edges.modules()) {
        for (const Bytes& word : words_in(state.modules.at(module)))
            state.mutator.add_token(Mutator::Source::module, word);
    }
}

void fuzz(CampaignState& state, std::deque<Worker>& workers) {
    Importer importer({state.folder.path(), state.options.foreign_folders});
    run_pipeline<FuzzJob>(
        workers, state.progress,
        [&](FuzzJob& job) {
            if (state.progress.is_over()) return false;
            job.imports = importer.next();
            if (job.imports) return true;
            job.assignment =
                state.scheduler.next(workers.front().can_solve() && may_solve(state.progress));
            return true;
        },
        [&](Worker& worker, FuzzJob& job) { work_on(state, worker, job); },
        [&](FuzzJob& job) { admit(state, job); });
}

void seed_and_fuzz(CampaignState& state, std::deque<Worker>& workers) {
    try {
        seed_corpus(state, workers);
    } catch (const Interrupted&) {
        return;
    }
    learn_module_strings(state);
    if (!state.progress.is_over()) fuzz(state, workers);
}

void announce(const CampaignState& state, const Tracer::Description& tracer, std::size_t workers) {
    note(fmt::format("fuzzing {} under the tracer {} in {} mode, with {} worker{} and seed {}",
                     state.options.banner, tracer.name, tracer.mode, workers,
                     workers == 1 ? "" : "s", state.options.random_seed));
    if (!tracer.mode_reason.empty()) {
        warn(fmt::format("each run {}, which is slow, because {}",
                         tracer.mode == "fork" ? "is a fork" : "starts the program anew",
                         tracer.mode_reason));
    }
    note("the target " + describe(tracer.containment));
    if (const std::size_t earlier = state.folder.queue().earlier().size(); earlier != 0) {
        note(fmt::format("resuming {} with {} inputs", shown(state.folder.path()), earlier));
    }
}

}  // namespace

CampaignResult run_campaign(const CampaignOptions& options, CampaignFolder& folder,
                            const ModuleSet& modules, std::vector<WorkerTracers> tracers) {
    CampaignState state(options, folder, modules);
    std::deque<Worker> workers;
    for (WorkerTracers& set : tracers) workers.emplace_back(state, std::move(set));
    try {
        check_target(state, workers.front());
        calibrate_snapshots(state, workers);
        const Tracer::Description tracer = workers.front().tracer().describe();
        announce(state, tracer, workers.size());
        Reporter reporter(state, tracer, workers.size());
        seed_and_fuzz(state, workers);
        reporter.finish();
    } catch (const Interrupted&) {
        note("interrupted before fuzzing began");
    }
    return {state.findings.crash_confirmed()};
}

}  // namespace branchfuzz
