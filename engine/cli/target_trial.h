#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/cli/target_options.h"
#include "engine/cli/tracer_choice.h"
#include "engine/store/input_files.h"

namespace branchfuzz {

/// What a second of running a target on one input shows.
struct TargetTrial {
    Tracer::Description description;
    /// That of the first run, and of the first that ended otherwise.
    Outcome outcome;
    std::optional<Outcome> other_outcome;
    std::vector<std::string> covered;
    std::vector<std::string> not_covered;
    std::size_t runs = 0;
    double runs_per_second = 0;
    std::size_t edges = 0;
    /// Of those, the ones that every run took equally often.
    std::size_t stable_edges = 0;
};

/// Whether both exited with one status, crashed with one signal, or were stopped for one reason.
bool end_alike(const Outcome& first, const Outcome& second);

/// -t, or how long a trial waits for a run.
Duration trial_timeout(const Target& target);

/// Makes at most `most_runs`, on `core`. Throws an Error if the target cannot start.
TargetTrial try_target(const Target& target, ByteView input, std::size_t most_runs, int core);

/// Makes the choice of `auto`, studies the target, and gives up snapshots if runs from one differ
/// from fresh ones, as `fuzz` does. For the verbs that count the edges of given inputs.
void settle_target(Target& target, std::span<const InputFile> inputs,
                   TakesPt when = TakesPt::if_refused);

}  // namespace branchfuzz
