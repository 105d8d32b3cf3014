#pragma once

#include <csignal>

#include "tracer/runtime/machine/range.h"

namespace branchfuzz::runtime {

class Kernel;
class HostTask;
struct Call;
struct Thread;

/// What the kernel needs of whatever executes the guest's instructions. The CPU in turn brings each
/// system call to `Kernel::begin_call`, and asks `Kernel::next_thread` what to run.
class Cpu {
public:
    /// Runs the guest's threads on the calling host task, for as long as that lives.
    [[noreturn]] virtual void run(Kernel& kernel, HostTask& host) = 0;
    /// One step of that: runs the current thread until the kernel has to see it.
    virtual void run_to_kernel(Kernel& kernel, Thread& thread) = 0;

    /// The handler for all of Linux's signals. It passes them to `HostTask::receive`, and gets the
    /// thread to the kernel at the boundary of an instruction.
    using SignalHandler = void (*)(int, siginfo_t*, void*);
    [[nodiscard]] virtual SignalHandler signal_handler() const = 0;

    /// The memory in `range` has been unmapped, replaced, or given another protection.
    virtual void forget_code(Range range) = 0;
    /// The guest has made `range` executable after mapping it, so it may have written there.
    virtual void note_reprotected(Range range) = 0;
    /// The guest has mapped `range` as code.
    virtual void note_mapped_code(Range range) = 0;
    /// The guest has moved or resized the memory that started at `from`.
    virtual void note_moved(Address from, Range to) = 0;
    /// The thread has asked for a GS segment at `base`.
    virtual void set_gs(Kernel& kernel, Thread& thread, Address base) = 0;
    /// Before the first attempt at a system call, and after the last.
    virtual void note_call(Call& /*call*/) {}
    virtual void note_result(const Call& /*call*/, long /*result*/) {}

    /// The runtime has mapped zeroed memory for the guest.
    virtual void note_mapped_for_guest(Range /*range*/, int /*protection*/) {}
    /// The process is about to exit or be killed, and any crash of it has been reported.
    virtual void note_end(Kernel& /*kernel*/) {}
    /// From now on the supervisor hears when a thread comes to `pc`. Only the translator can.
    virtual void watch_return(Address /*pc*/) {}

    /// The process is about to end, or to execute another program.
    virtual void leave_program() = 0;

    /// From now on `Context::loops_left`, or `Context::decisions_left`, counts down, if this
    /// CPU can count.
    virtual void count_loops() = 0;
    virtual void count_decisions() = 0;

    /// The thread stops before its pc, for a signal or for another thread's turn.
    virtual void trace_interrupt(Thread& thread) = 0;
    virtual void trace_signal(Thread& thread, int signal) = 0;
    /// The branch that led to the thread's pc if that holds no code; else the pc.
    [[nodiscard]] virtual Address culprit_of(const Thread& thread) const = 0;

protected:
    ~Cpu() = default;
};

}  // namespace branchfuzz::runtime
