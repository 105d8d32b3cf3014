#pragma once

#include <span>

#include "tracer/abi/marks.h"
#include "tracer/runtime/machine/context.h"

namespace branchfuzz::runtime::check {

/// Makes each `unknown_routine` of the module at `base` a `routine`, or else `wide_loads`.
///
/// A stripped static program has no names for them, and their code differs with each release of the
/// C library. So each is called on a few arguments, in a child that is then thrown away, and is
/// known by giving what one of the runtime's own C library does.
void identify_routines(std::span<abi::CodeMark> marks, Address base);

}  // namespace branchfuzz::runtime::check
