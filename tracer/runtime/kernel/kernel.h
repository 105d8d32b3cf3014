/// The guest kernel: what stands between a program and Linux.
///
/// Threads, signals, time and process ids are modelled here, as plain data. Files, pipes, sockets
/// and memory are Linux's own, so they behave as Linux does, and can be handed to a child. The
/// kernel only sees to it that no call on them blocks while another thread could run.
#pragma once

#include <sys/mman.h>

#include "tracer/runtime/kernel/cpu.h"
#include "tracer/runtime/kernel/descriptors/descriptors.h"
#include "tracer/runtime/kernel/in_place_loader.h"
#include "tracer/runtime/kernel/memory/address_space.h"
#include "tracer/runtime/kernel/run_state.h"
#include "tracer/runtime/kernel/signals/signals.h"
#include "tracer/runtime/kernel/supervisor.h"
#include "tracer/runtime/kernel/threads/scheduler.h"
#include "tracer/runtime/kernel/time/timers.h"

namespace branchfuzz::runtime {

/// Small facts about a process.
struct ProcessFacts {
    /// As the guest knows them. The parent's is 0 if Linux is to be asked.
    pid_t id = 0;
    pid_t parent = 0;
    std::int64_t cpu_time = 0;
    /// That of the first thread, if it has ended before the others.
    int exit_status = 0;
    /// Linux is not told, since the runtime reads its own /proc files.
    bool is_dumpable = true;
    bool is_reaper = false;
    /// Linux permits capabilities that are not in effect, and of those the guest believes that it
    /// has lost these (process/powers.h).
    bool has_dropped_powers = false;
    std::uint64_t hidden_powers = 0;
    /// A new process may be waiting for this one to block (`ProcessTable::await_start`).
    bool holds_others = false;
    /// How many more SIGCHLDs it has had for ended children than it has reaped.
    int announced_children = 0;
    bool shuns_huge_pages = false;
    int death_signal = 0;
    std::uint64_t timer_slack = 50'000;
    /// The working folder, if it is under /proc.
    ProcFile proc_folder = ProcFile::none;
    pid_t proc_thread = 0;
    /// Linux may hold state for it that is not modelled, and that an execve resets.
    bool needs_real_exec = false;
    /// Where its dynamic loader lies, if it has one.
    Range loader{};
};

/// The kernel's state for one process. With its threads, this is all that a snapshot copies of it.
struct Process {
    ProcessFacts facts;
    Scheduler scheduler;
    Timers timers;
    Signals signals;
    Descriptors descriptors;
};

/// What a kernel is joined to. A child of vfork has a kernel of its own, joined to the same.
struct Surroundings {
    abi::Channel& channel;
    int channel_id;
    RunState& run;
    AddressSpace& space;
    Cpu& cpu;
    Supervisor& supervisor;
    InPlaceLoader& loader;
    /// What /proc/self/exe would be.
    const abi::Path& program;
};

/// The kernel of one guest process. Callers hold the address space's lock.
class Kernel {
public:
    Kernel(const Surroundings& surroundings, bool borrows_memory);

    /// The thread has executed SYSCALL, or INT 0x80, and its pc is past that.
    void begin_call(Thread& thread);
    void make_legacy_call(Thread& thread);
    /// Does at once what a function of the vDSO does in place of system call `number`.
    long call_from_vdso(Thread& thread, long number);

    /// Maps zeroed memory for the guest, in place of what is there, as a snapshot can undo.
    bool map_for_guest(Thread& thread, Range range, int protection = PROT_READ | PROT_WRITE);

    /// The call that the thread is in, and its end with a result that is known without an attempt.
    Call call_of(Thread& thread);
    void finish(Thread& thread, long result);

    /// Carries out calls, waits and delivers signals until a thread of `host` can run, and returns
    /// it. For whenever the last one has begun a call, read the clock, used up a countdown, or has
    /// `signal_waits` set.
    Thread& next_thread(HostTask& host);
    /// Takes in what Linux has sent to `host`, and fires the timers that are due.
    void catch_up(HostTask& host);

    [[nodiscard]] const Surroundings& surroundings() const { return around_; }
    [[nodiscard]] abi::Channel& channel() const { return around_.channel; }
    [[nodiscard]] RunState& run() const { return around_.run; }
    [[nodiscard]] AddressSpace& space() const { return around_.space; }
    [[nodiscard]] Cpu& cpu() const { return around_.cpu; }
    [[nodiscard]] Supervisor& supervisor() const { return around_.supervisor; }
    [[nodiscard]] Clock& clock() const { return around_.run.clock; }

    Process& process() { return process_; }
    ProcessFacts& facts() { return process_.facts; }
    Scheduler& scheduler() { return process_.scheduler; }
    Timers& timers() { return process_.timers; }
    Signals& signals() { return process_.signals; }
    Descriptors& descriptors() { return process_.descriptors; }

    [[nodiscard]] bool is_repeatable() const { return is_repeatable_; }
    /// No call may block in Linux, since the feed must learn when the guest is idle.
    [[nodiscard]] bool shows_idleness() const { return shows_idleness_; }
    /// The process is a child of vfork, or another that runs in its parent's memory.
    [[nodiscard]] bool borrows_memory() const { return borrows_memory_; }
    void own_memory() { borrows_memory_ = false; }
    /// False during a head start (process/head_start.h), when Linux would act on the parent.
    [[nodiscard]] bool has_process() const { return has_process_; }
    void set_has_process(bool has) { has_process_ = has; }

private:
    void attempt(Thread& thread);
    long carry_out(Call& call);

    Surroundings around_;
    bool is_repeatable_;
    bool shows_idleness_;
    bool surveys_;
    bool logs_paths_;
    bool borrows_memory_;
    bool has_process_ = true;
    Process process_;
};

}  // namespace branchfuzz::runtime
