#include "engine/cli/target_study.h"

#include <fmt/format.h>

#include "tracer/base/error.h"
#include "tracer/base/log.h"
#include "tracer/process/conversations.h"
#include "tracer/process/launchers.h"

namespace branchfuzz {
namespace {

/// A sample that hangs has told enough by then.
Duration sample_timeout(const Target& target) {
    return target.timeout ? target.timeout->limit : std::chrono::seconds(1);
}

/// Returns whether there are any.
bool learn_launchers(Target& target, ByteView sample) {
    Launchers& launchers = target.spec.launchers;
    try {
        launchers = find_launchers(without_output(target).spec, sample, sample_timeout(target));
    } catch (const OwnFault&) {
        throw;
    } catch (const Error&) {
        // If the target's own tracer cannot start it either, that says why.
        return false;
    }
    if (launchers.paths.empty()) return launchers != Launchers{};
    Words names;
    for (const fs::path path : launchers.paths) names.push_back(shown(path.filename()));
    note(fmt::format("these only launch the program that takes the input, and are not covered: {}",
                     fmt::join(names, ", ")));
    return true;
}

/// Most targets of --socket listen on loopback, so that is tried before a survey.
std::unique_ptr<Tracer> start_on_endpoint(Target& target,
                                          const std::function<std::unique_ptr<Tracer>()>& start) {
    if (target.spec.mode == Mode::automatic || target.spec.mode == Mode::snapshot) {
        try {
            std::unique_ptr<Tracer> tracer = start();
            if (tracer->describe().mode == Mode::snapshot &&
                tracer->describe().snapshot_before == 0 && target.spec.repeatable)
                return tracer;
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the survey says it again
        }
    }
    target.spec.endpoint = survey_endpoint(without_output(target).spec);
    return start();
}

}  // namespace

std::unique_ptr<Tracer> study_target(Target& target, ByteView sample, ModuleSet& modules,
                                     Placement placement) {
    if (target.agent) return target.make_tracer(modules, placement);
    TargetSpec& spec = target.spec;
    spec.launchers = {};
    spec.snapshot_refusal.clear();
    spec.start_up_time = {};
    spec.snapshot_before = 0;
    const auto start = [&] {
        std::unique_ptr<Tracer> tracer = target.make_tracer(modules, placement);
        tracer->start();
        return tracer;
    };

    // A start can take seconds, so the order is the one that most often needs only one.
    std::unique_ptr<Tracer> tracer;
    if (spec.endpoint) {
        tracer = start_on_endpoint(target, start);
    } else if (!looks_like_launcher(spec)) {
        tracer = start();
    }
    const bool needs_survey =
        !tracer || (!spec.names_library() && !tracer->describe().starts_alone);
    if (needs_survey && learn_launchers(target, sample)) tracer.reset();
    if (!tracer) tracer = start();

    const Tracer::Description found = tracer->describe();
    // Until its runs start, a launcher has not shown its program.
    if (!found.heap_problem.empty() &&
        (found.mode == Mode::snapshot || spec.launchers.paths.empty()))
        warn(fmt::format("the heap of {} is not checked, because {}", target.name(),
                         found.heap_problem));
    spec.start_up_time = found.start_up_time;
    spec.snapshot_before = found.snapshot_before;
    spec.snapshot_refusal = found.mode_reason;
    if (!found.follows_child) spec.launchers.followed_program.clear();
    return tracer;
}

std::unique_ptr<Tracer> study_quietly(Target& target, ByteView sample, ModuleSet& modules) {
    Target quiet = without_output(target);
    std::unique_ptr<Tracer> tracer = study_target(quiet, sample, modules, {});
    quiet.spec.stdout_file = target.spec.stdout_file;
    quiet.spec.stderr_file = target.spec.stderr_file;
    target = std::move(quiet);
    return tracer;
}

void study_target(Target& target, ByteView sample) {
    ModuleSet modules;
    try {
        study_quietly(target, sample, modules);
    } catch (const OwnFault&) {
        throw;
    } catch (const Error&) {
        // A copy that is needed will say why it cannot start.
        return;
    }
}

}  // namespace branchfuzz
