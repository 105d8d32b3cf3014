#pragma once

#include "engine/cli/target.h"

namespace branchfuzz {

/// Learns what all copies of a target need to know, and puts it in the target's spec: its
/// launchers, how long it takes to start, and whether it can have a snapshot. `sample` is an input.
///
/// Returns the copy that it has started for that, which is as good as a later one; for an agent, a
/// copy that has yet to start. Throws an Error if the program cannot start.
std::unique_ptr<Tracer> study_target(Target& target, ByteView sample, ModuleSet& modules,
                                     Placement placement);

/// The same with a copy whose output is discarded.
std::unique_ptr<Tracer> study_quietly(Target& target, ByteView sample, ModuleSet& modules);

/// The same for a verb that has no use for the copy. A program that cannot start is no error yet.
void study_target(Target& target, ByteView sample);

}  // namespace branchfuzz
