/// The calls that read and set a process's ids, limits and other attributes.
#pragma once

#include <sys/resource.h>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::process {

long getpid(Call& call);
long getppid(Call& call);
/// getpgid, getpgrp and getsid.
long get_group(Call& call);
long getpriority(Call& call);
long setpriority(Call& call);
Undo undo_setpriority(const Call& call);
long prctl(Call& call);
Undo undo_prctl(const Call& call);
long ptrace(Call& call);
Undo undo_ptrace(const Call& call);

/// getrlimit, setrlimit and prlimit64. The runtime's memory comes on top of a limit on memory.
long resource_limit(Call& call);
Undo undo_resource_limit(const Call& call);
/// Which limit such a call is about.
int resource_in(const Call& call);
/// Sets the guest's limit on address space.
void limit_memory(Kernel& kernel, std::uint64_t bytes);

}  // namespace branchfuzz::runtime::process
