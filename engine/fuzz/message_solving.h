#pragma once

#include "engine/fuzz/known_inputs.h"
#include "engine/fuzz/solver.h"

namespace branchfuzz {

/// Solves an input, or a part of one, and adds what it learns to the layout.
using Solve =
    std::function<void(ByteView, Layout&, const Observer::Limits&, const Solver::Trials&)>;

/// Has `solve` take the messages of `input` one at a time, each as if it were an input. A logged
/// run ends with that message, and has only its compares. Any other run has the whole list.
///
/// A message is solved once for each response that it gets in `conversation`, since that shows the
/// state in which it has found the server. `solved` has those that have been.
void solve_messages(ByteView input, const Conversation& conversation, Layout& layout,
                    const Observer::Limits& limits, const Solver::Trials& trials,
                    KnownInputs& solved, std::size_t largest, const Solve& solve);

}  // namespace branchfuzz
