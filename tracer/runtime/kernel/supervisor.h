#pragma once

#include <optional>

#include "tracer/runtime/kernel/call.h"
#include "tracer/runtime/kernel/threads/idle.h"

namespace branchfuzz::runtime {

/// The places of --function and --until; one that was given to `Cpu::watch_return`; and from then
/// on, any after a load of the stack pointer.
enum class Waypoint : std::uint8_t { function, until, return_address, new_stack };

/// Whoever makes runs out of a guest: it sees each system call, and decides what an exit means.
class Supervisor {
public:
    /// Before each attempt at a call. A result stands in for the call's handler.
    virtual std::optional<long> before_call(Call& call) = 0;
    /// After each attempt. Returns true if the call is to be made again.
    virtual bool after_call(Call& call, long result) = 0;
    /// The guest is at the entry point, at which the supervisor has asked the CPU to stop.
    virtual void reach_entry(Kernel& kernel) = 0;
    /// The thread is about to run the instruction at a waypoint. Returns false if it is to go to
    /// the kernel first, since it has been put back or forked.
    virtual bool reach(Waypoint point, Kernel& kernel, Thread& thread) = 0;

    /// Carries out a call on the guest's mappings that the runtime makes for it.
    virtual long map_for_guest(Call& call) = 0;

    /// The process exits. This returns true if the guest has been put back for another run instead.
    virtual bool restart_at_exit(Kernel& kernel, int status) = 0;
    /// Linux is about to show the process's mappings, so they must be as the guest made them.
    virtual void reveal_memory() = 0;
    /// A write to `address` has faulted. Returns true if that was the supervisor's doing, and the
    /// write can be tried again. It is called from a signal handler.
    virtual bool allow_write(Address address) = 0;
    /// The calling process is a new child, in a copy of the memory.
    virtual void enter_child() = 0;
    /// Whether the program that `kernel`'s process executes next is to take over serving runs.
    [[nodiscard]] virtual bool hands_over(const Kernel& kernel) const = 0;
    /// Every thread is blocked. Returns true if it has dealt with that in the kernel's place.
    virtual bool end_idleness(Kernel& kernel, const Awaited& awaited) = 0;
    /// The guest's clock is about to jump by `time`, which is kNever if no thread can ever go on.
    /// Returns false if the run is over its time, and so must wait to be ended.
    virtual bool skip_time(Kernel& kernel, std::int64_t time) = 0;

protected:
    ~Supervisor() = default;
};

}  // namespace branchfuzz::runtime
