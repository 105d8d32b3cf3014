/// The ways in which a handler leaves a call to Linux, or makes its thread wait.
#pragma once

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/threads/thread.h"

namespace branchfuzz::runtime {

/// For a call that does not block.
long pass(Call& call);

/// For a call that may block in a way that cannot be seen beforehand. While another thread or a
/// timer needs the host task, Linux gets only a moment at a time. Gives kBlocked at the thread's
/// deadline.
long pass_blocking(Call& call);

/// Makes a call with the lock released. A signal from Linux gives kNotStarted, kRestartable or
/// EINTR.
long block_in_linux(Kernel& kernel, const Syscall& call);

/// Whether a call may simply block in Linux: no other thread and no timer needs the host task.
bool may_block(Call& call);

/// Makes the thread wait, and gives kBlocked; or gives `if_interrupted` if it has a signal to take.
long wait_for(Call& call, Wait::For what, long if_interrupted);
/// The same, until `fd` has one of `events`.
long wait_for_descriptor(Call& call, int fd, short events, long if_interrupted);

[[nodiscard]] bool is_past_deadline(const Call& call);

/// For a call that the guest is told Linux does not have.
long deny(Call& call);

/// Before the process blocks or ends, or when it looks for what another is to do.
void let_next_process_start(Kernel& kernel);

}  // namespace branchfuzz::runtime
