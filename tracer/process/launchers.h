/// Tells the program that takes the input from those that only lead to it.
///
/// A *reader* has read the input. Whatever may have been given the input by one stays covered too:
/// its descendants, the rest of a pipeline that it is in, and all that is executed after it but
/// well-known tools that clean up or show output. The others are launchers.
#pragma once

#include "tracer/process/survey.h"

namespace branchfuzz {

/// Whether the spec's program, or its interpreter, is a shell or a well-known wrapper. Others may
/// be launchers too; this only tells whether a survey or a start is the better first step.
bool looks_like_launcher(const TargetSpec& spec);

/// A program that a --module of `spec` names is none.
Launchers find_launchers(const ProgramSurvey& survey, const TargetSpec& spec);

/// The same from a run on `sample`. A child is followed only if the launcher would not try another
/// program after any of the usual exit statuses.
Launchers find_launchers(const TargetSpec& spec, ByteView sample, Duration timeout);

}  // namespace branchfuzz
