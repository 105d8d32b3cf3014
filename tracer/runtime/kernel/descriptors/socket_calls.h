#pragma once

#include <sys/time.h>

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::sockets {

long socket(Call& call);
long bind(Call& call);
/// getsockname and getpeername.
long get_name(Call& call);
long getsockopt(Call& call);
long setsockopt(Call& call);
long shutdown(Call& call);
long connect(Call& call);
/// accept and accept4.
long accept(Call& call);
long sendto(Call& call);
long sendmsg(Call& call);
long sendfile(Call& call);
long recvfrom(Call& call);
long recvmsg(Call& call);
long recvmmsg(Call& call);
Undo undo_recvmmsg(const Call& call);

/// SO_RCVTIMEO or SO_SNDTIMEO of the call's socket.
timeval time_limit(Call& call, int option);

}  // namespace branchfuzz::runtime::sockets
