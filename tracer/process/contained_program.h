#pragma once

#include <optional>

#include "tracer/model/outcome.h"
#include "tracer/process/target_spec.h"
#include "tracer/process/warden_process.h"

namespace branchfuzz {

/// A helper of ours that loads a harness for something other than a run. It has the target's
/// containment, environment and folders, and is ended with this object.
class ContainedProgram {
public:
    /// The harness's path is the helper's first argument, and `argument` its second; `@@` is a path
    /// in its private folder. `socket`, unless negative, is its descriptor 3.
    ContainedProgram(TargetSpec harness, const std::string& helper, const std::string& argument,
                     int errors, int socket = -1);

    /// Its wait status; nothing if it is still running after `patience`.
    std::optional<int> wait(Duration patience);

private:
    WardenProcess warden_{0};
};

/// Throws an Error with the loader's reason if the spec's harness cannot be loaded.
void check_harness_loads(const TargetSpec& spec);

}  // namespace branchfuzz
