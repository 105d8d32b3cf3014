#pragma once

#include "engine/cli/target_options.h"
#include "engine/replay/triage.h"

namespace branchfuzz {

/// Whether the examiner's placement also has a worker's tracer, or the examiner is the worker.
enum class Examines : std::uint8_t { alone, beside_worker };

/// Only the tracer that gives branches in order writes to the files of --stdout and --stderr.
ExaminerTracers make_examiner_tracers(const Target& target, ModuleSet& modules, Placement placement,
                                      Examines examines = Examines::alone);

/// Gives a job with files its cores, timeout and examiners. `workers` is the text of -j, and `jobs`
/// counts those that share the machine.
void equip(TriageJob& job, const Target& target, ModuleSet& modules, const Symbolizer& symbolizer,
           const std::string& workers, std::size_t jobs = 1);

/// One that logs compares; null if the target's tracer cannot.
std::unique_ptr<Tracer> make_compare_tracer(const Target& target, ModuleSet& modules,
                                            Placement placement);

/// -t, or how long an input may take before replay, triage and tmin call it a hang.
Duration examining_timeout(const Target& target);

}  // namespace branchfuzz
