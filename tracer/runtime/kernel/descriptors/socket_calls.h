#pragma once

#include "tracer/runtime/kernel/call.h"

namespace branchfuzz::runtime::sockets {

long socket(Call& call);
long bind(Call& call);
/// setsockopt and shutdown.
long configure(Call& call);
long connect(Call& call);
/// accept and accept4.
long accept(Call& call);
long sendto(Call& call);
long sendmsg(Call& call);
long recvfrom(Call& call);
long recvmsg(Call& call);
long recvmmsg(Call& call);

}  // namespace branchfuzz::runtime::sockets
