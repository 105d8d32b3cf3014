/// The calls that wait for several descriptors. Linux is asked with no timeout, and the thread
/// waits on the guest's clock.
#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::descriptors {

/// poll and ppoll.
long poll(Call& call);
/// select and pselect6.
long select(Call& call);
/// epoll_wait, epoll_pwait and epoll_pwait2.
long epoll_wait(Call& call);
long epoll_ctl(Call& call);

}  // namespace branchfuzz::runtime::descriptors
