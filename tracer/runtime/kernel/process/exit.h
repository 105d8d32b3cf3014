/// The ends of threads and processes, and waiting for them.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime {

/// Returns kNoResult, if it returns. The last thread's end is the process's.
long end_thread(Kernel& kernel, Thread& thread, int status);

/// Returns only if the guest has been put back for another run, and then gives kNoResult.
long end_process(Kernel& kernel, int status);

namespace process {

long exit(Call& call);
long exit_group(Call& call);
/// Whether the call is one of those, and ends the whole process.
bool ends_process(const Call& call);

long wait4(Call& call);
long waitid(Call& call);

}  // namespace process
}  // namespace branchfuzz::runtime
