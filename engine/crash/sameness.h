/// What `tmin` keeps of an input, as a test for the inputs that it tries in its place.
#pragma once

#include "engine/crash/examiner.h"
#include "engine/edit/reducer.h"

namespace branchfuzz {

using CrashTest = std::function<bool(const Examination&)>;

/// The untouched program crashes with the signal of `crash`, and in its group; or if `crash` has a
/// seeded schedule, the run under that does; or if it is a memory error that does not crash, the
/// checked run makes that. `quick` is any tracer for the same target, which turns
/// most inputs away sooner. Unless it is null, `also` must pass the crash too.
Reducer::Test same_crash(const Examination& crash, Examiner& examiner, Tracer& quick,
                         Duration timeout, const CrashTest& also);

/// The run exits or hangs as that of `input` does, with any status, and takes the same edges. Edges
/// that come and go from one run of `input` to the next are left out.
Reducer::Test same_edges(ByteView input, Schedule schedule, Tracer& tracer, Duration timeout);

}  // namespace branchfuzz
