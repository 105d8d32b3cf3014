/// The guest's view of signals: its handlers get frames like the kernel's, which hold the guest's
/// own addresses and registers.
#pragma once

#include "tracer/runtime/runtime.h"

namespace branchfuzz::runtime {

/// Gives the guest the signals that wait for it. A crash signal with no handler ends the process.
void deliver_signals(Runtime& runtime, Thread& thread);

/// Queues the SIGSEGV of an instruction that cannot be fetched from `address`.
void raise_fetch_fault(Thread& thread, Address address);

/// Reports the crash whose handler a thread is still in, if any. For a process that is ending.
void report_handled_crash(Runtime& runtime);
/// The same for one thread that is ending.
void report_handled_crash(Runtime& runtime, Thread& thread);

/// For rt_sigtimedwait: a signal that the runtime holds back, where the kernel cannot see it.
std::optional<long> take_held_signal(Thread& thread, const Syscall& call);

/// A signal has ended `call`. If that had a mask of its own, the handler starts from it.
void note_interrupted_wait(Thread& thread, const Syscall& call);

// The system calls of these names.
long do_rt_sigaction(Thread& thread, const Syscall& call);
long do_rt_sigprocmask(Thread& thread, const Syscall& call);
long do_rt_sigpending(const Thread& thread, const Syscall& call);
long do_sigaltstack(Thread& thread, const Syscall& call);
/// Restores the guest's registers, rax included, and returns 0; or SYSCALL_INTERRUPTED.
long do_rt_sigreturn(Thread& thread);

}  // namespace branchfuzz::runtime
