/// The calls with which a thread describes itself.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::threads {

long gettid(Call& call);
long set_tid_address(Call& call);
long set_robust_list(Call& call);
long get_robust_list(Call& call);
long sched_yield(Call& call);
long arch_prctl(Call& call);

// The guest sees one processor, number 0. So its pools have the same size on any machine, and it
// cannot leave the core on which its edges are counted.
long sched_getaffinity(Call& call);
long sched_setaffinity(Call& call);
long getcpu(Call& call);
long membarrier(Call& call);

}  // namespace branchfuzz::runtime::threads
