#pragma once

#include "tracer/runtime/kernel/descriptors/buffers.h"

namespace branchfuzz::runtime::signals {

long rt_sigaction(Call& call);
long rt_sigprocmask(Call& call);
long rt_sigpending(Call& call);
long rt_sigreturn(Call& call);
long rt_sigtimedwait(Call& call);
long rt_sigsuspend(Call& call);
long pause(Call& call);
long sigaltstack(Call& call);

/// kill, tkill, tgkill, and the two that queue a siginfo.
long send(Call& call);
Undo undo_send(const Call& call);

/// signalfd and signalfd4.
long signalfd(Call& call);
/// A read from the signalfd in the first argument.
long read_signals(Call& call, Buffers& buffers);

/// Gives the thread the mask at `mask` for the rest of the call, unless that is null. Returns 0 or
/// a negative errno.
long use_call_mask(Call& call, Address mask, std::uint64_t size);

}  // namespace branchfuzz::runtime::signals
