#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "tracer/image/module_set.h"
#include "tracer/model/tracer.h"
#include "tracer/process/target_process.h"

namespace branchfuzz {

enum class LocalSource : std::uint8_t {
    soft,
    soft_pt,
    pt,
    bts,
    /// The untouched program. It gives outcomes and no branches.
    native,
};

/// As --tracer names it.
std::string name_of(LocalSource source);

/// A tracer for a Linux program on this machine. The target starts with the first run.
std::unique_ptr<Tracer> make_local_tracer(LocalSource source, const TargetSpec& spec,
                                          ModuleSet& modules, Placement placement = {});

/// Throws an Error if the spec's program cannot be run. Otherwise adds to the spec what the program
/// needs: a sanitizer is told to abort on a report.
void prepare_target(TargetSpec& spec);

/// The text of an error, if a `--module` pattern selects none of the modules `seen`.
std::optional<std::string> find_module_problem(const TargetSpec& spec,
                                               const std::vector<std::string>& seen);

}  // namespace branchfuzz
