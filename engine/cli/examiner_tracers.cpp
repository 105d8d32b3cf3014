#include "engine/cli/examiner_tracers.h"

#include "tracer/base/cores.h"

namespace branchfuzz {

ExaminerTracers make_examiner_tracers(const Target& target, ModuleSet& modules,
                                      Placement placement) {
    auto errors = std::make_unique<ErrorTail>();
    Target untouched = without_output(target);
    untouched.source = LocalSource::native;
    untouched.spec.mode = Mode::exec;
    untouched.spec.stderr_file = errors->path();
    Target ordered = target;
    // A few runs gain nothing from reuse, and a crash's history must not depend on it.
    if (ordered.spec.mode != Mode::exec && !ordered.agent) ordered.spec.mode = Mode::fork;
    if (ordered.source == LocalSource::soft) ordered.source = LocalSource::soft_pt;
    if (ordered.spec.stderr_file.empty()) ordered.spec.stderr_file = errors->path();
    if (untouched.agent && ordered.agent) {
        untouched.agent->spec.source = protocol::Source::none;
        ordered.agent->spec.may_step = true;
        // On a CPU that bts traces, another copy of the target would pass for the worker's.
        if (ordered.agent->spec.source == protocol::Source::bts) placement.core = 0;
    }
    // A program sizes its thread pool by its cores, and a schedule is for the pool that `fuzz` saw.
    Placement traced = placement;
    if (traced.core < 0 && !ordered.agent) traced.core = choose_cores(1).front();
    return {std::move(errors), untouched.make_tracer(modules, placement),
            ordered.make_tracer(modules, traced), target.record};
}

Duration examining_timeout(const Target& target) {
    return target.timeout ? target.timeout->limit : std::chrono::seconds(5);
}

}  // namespace branchfuzz
