#pragma once

#include "engine/crash/thread_stacks.h"

namespace branchfuzz {

/// Says what a crash was. `thread_state` is where it happened; the empty one will do if that is not
/// known.
Verdict judge_crash(CodeGuide& guide, const Crash& crash, const ThreadState& thread_state);

/// The same for a crash with no signal, whose Grouping has `site`.
Verdict judge_ending(const Crash& crash, const std::string& site);

}  // namespace branchfuzz
