/// How signals come to the guest, and which of them are crashes.
#pragma once

#include "tracer/runtime/kernel/signals/signals.h"

namespace branchfuzz::runtime {

/// Queues a signal that Linux has sent while `thread` was the current one.
void take_host_signal(Kernel& kernel, Thread& thread, siginfo_t info);

/// Gives the thread the signals that wait for it. One that has no handler may end the process.
void deliver_signals(Kernel& kernel, Thread& thread);

/// Takes a signal's default action whatever the guest has set, and reports a crash if it is one.
void act_by_default(Kernel& kernel, Thread& thread, const siginfo_t& info);

/// Gives the thread the SIGSEGV of an instruction that cannot be fetched from `address`.
void raise_fetch_fault(Thread& thread, Address address);

/// For a thread or a process that is ending: reports the crash whose handler it is still in, and
/// returns whether there is one.
bool report_handled_crash(Kernel& kernel, Thread& thread);
bool report_handled_crash(Kernel& kernel);

}  // namespace branchfuzz::runtime
