#include "engine/cli/examiner_tracers.h"

#include "engine/store/crash_inputs.h"

namespace branchfuzz {
namespace {

/// The driver gives a CPU to whoever asks first, and a worker may ask late or, after a dropped
/// link, again. So examiners may ask only for those that are left when every worker has one.
bool has_spare_cpu(const AgentTarget& agent, Placement placement) {
    return placement.workers + placement.worker < agent.workers;
}

}  // namespace

ExaminerTracers make_examiner_tracers(const Target& target, ModuleSet& modules, Placement placement,
                                      Examines examines) {
    auto errors = std::make_unique<ErrorTail>();
    Target untouched = without_output(target);
    untouched.source = LocalSource::native;
    untouched.spec.mode = Mode::exec;
    untouched.spec.checks = abi::Checks::none;
    untouched.spec.stderr_file = errors->path();
    Target ordered = target;
    // A few runs gain nothing from reuse, and a crash's history must not depend on it. But hardware
    // has the guest kernel, with its clocks and schedules, only in snapshot mode.
    const bool is_hardware = !target.agent && uses_pmu(target.source);
    Mode& mode = ordered.spec.mode;
    if (is_hardware && (mode == Mode::automatic || mode == Mode::snapshot)) {
        mode = Mode::snapshot;
    } else if (ordered.agent) {
        if (!ordered.spec.names_library()) mode = Mode::exec;
    } else if (mode != Mode::exec) {
        mode = Mode::fork;
    }
    const Target checked = without_output(ordered);
    if (ordered.source == LocalSource::soft) ordered.source = LocalSource::soft_pt;
    if (ordered.spec.stderr_file.empty()) ordered.spec.stderr_file = errors->path();
    if (untouched.agent && ordered.agent) {
        untouched.agent->spec.source = protocol::Source::none;
        ordered.agent->spec.may_translate = true;
        if (ordered.agent->has_traced_cpus && examines == Examines::beside_worker &&
            !has_spare_cpu(*ordered.agent, placement)) {
            ordered.agent->spec.source = protocol::Source::soft;
        }
    }
    return {std::move(errors),
            untouched.make_tracer(modules, placement),
            ordered.make_tracer(modules, placement),
            target.record,
            target.spec.endpoint ? without_output(target).make_tracer(modules, placement) : nullptr,
            target.spec.checks != abi::Checks::none ? checked.make_tracer(modules, placement)
                                                    : nullptr};
}

void equip(TriageJob& job, const Target& target, ModuleSet& modules, const Symbolizer& symbolizer,
           const std::string& workers, std::size_t jobs) {
    job.cores = target.worker_cores(workers, job.files.size());
    job.timeout = examining_timeout(target);
    const std::size_t largest = largest_crash_input(job.files);
    for (const int core : job.cores) {
        job.examiners.emplace_back(
            make_examiner_tracers(target, modules,
                                  {core, largest, job.cores.size() * jobs, job.examiners.size()}),
            modules, symbolizer);
    }
}

std::unique_ptr<Tracer> make_compare_tracer(const Target& target, ModuleSet& modules,
                                            Placement placement) {
    Target quiet = without_output(target);
    if (quiet.agent) {
        return quiet.agent->spec.source == protocol::Source::soft
                   ? quiet.make_tracer(modules, placement)
                   : nullptr;
    }
    if (quiet.spec.mode == Mode::persistent) quiet.spec.mode = Mode::automatic;
    quiet.spec.checks = abi::Checks::none;
    return make_local_tracer(LocalSource::soft, quiet.spec, modules, placement);
}

Duration examining_timeout(const Target& target) {
    return target.timeout ? target.timeout->limit : std::chrono::seconds(5);
}

}  // namespace branchfuzz
