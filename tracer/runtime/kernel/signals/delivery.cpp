#include "tracer/runtime/kernel/signals/delivery.h"

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/signals/frames.h"

namespace branchfuzz::runtime {
namespace {

void report(Kernel& kernel, abi::CrashReport crash, Address culprit) {
    kernel.supervisor().reveal_memory();
    serve::describe(kernel.channel(), 0, crash, culprit);
    serve::publish(kernel.channel(), crash);
}

bool is_in_crash_handler(Thread& thread) {
    serve::HandledCrash& handled = thread.handled_crash;
    handled.observe(0, thread[Reg::rsp]);
    return handled.is_active() && handled.is_frame_intact(0);
}

void run_handler(Kernel& kernel, Thread& thread, const siginfo_t& info,
                 const SignalAction& action) {
    const int signal = info.si_signo;
    const bool first_crash = abi::is_crash_signal(signal) && !is_in_crash_handler(thread);
    const Address pc = thread.pc;
    const abi::Registers registers = thread.registers;
    const Address culprit = kernel.cpu().culprit_of(thread);
    if (!enter_handler(thread, info, action)) {
        siginfo_t no_room{};
        no_room.si_signo = SIGSEGV;
        no_room.si_code = SI_KERNEL;
        act_by_default(kernel, thread, signal == SIGSEGV ? info : no_room);
    }
    thread.signals.saved_mask.reset();
    const std::uint64_t own_bit = (action.flags & SA_NODEFER) == 0 ? signal_bit(signal) : 0;
    kernel.signals().set_mask(kernel, thread, thread.signals.blocked | action.mask | own_bit);
    if (first_crash) {
        thread.handled_crash.enter(0, serve::crash_at(info, pc, registers), thread[Reg::rsp]);
        thread.handled_culprit = culprit;
    }
}

void deliver(Kernel& kernel, Thread& thread, const siginfo_t& info, bool is_fault) {
    const int signal = info.si_signo;
    SignalAction action = kernel.signals().action(signal);
    const bool is_blocked = (thread.signals.blocked & signal_bit(signal)) != 0;
    if (is_fault && (is_blocked || action.handler == kIgnoreAction))
        action.handler = kDefaultAction;
    if (action.handler == kIgnoreAction) return;

    kernel.cpu().trace_signal(thread, signal);
    if (action.handler == kDefaultAction) {
        act_by_default(kernel, thread, info);
        return;
    }
    if ((action.flags & SA_RESETHAND) != 0)
        kernel.signals().set_action(kernel, signal,
                                    {kDefaultAction, action.flags, action.restorer, action.mask});
    run_handler(kernel, thread, info, action);
}

}  // namespace

void take_host_signal(Kernel& kernel, Thread& thread, siginfo_t info) {
    // The server asks a run that has timed out for the rest of its trace.
    if (kernel.channel().control.run.timed_out) {
        kernel.cpu().trace_interrupt(thread);
        kernel.cpu().note_end(kernel);
        sys(SYS_kill, sys(SYS_getpid), SIGKILL);
    }
    const bool has_sender =
        info.si_code == SI_USER || info.si_code == SI_QUEUE || info.si_code == SI_TKILL;
    const bool is_from_own_call = info.si_code == SI_USER && info.si_pid == sys(SYS_getpid) &&
                                  (info.si_signo == SIGPIPE || info.si_signo == SIGXFSZ);
    if (has_sender) info.si_pid = kernel.run().processes.to_guest(info.si_pid);
    if (info.si_signo == SIGCHLD && info.si_code >= CLD_EXITED && info.si_code <= CLD_DUMPED &&
        (kernel.signals().pending_for(0) & signal_bit(SIGCHLD)) == 0)
        ++kernel.facts().announced_children;
    const bool is_for_thread = !thread.has_ended && (is_from_own_call || info.si_code == SI_TKILL);
    kernel.signals().send(kernel, info, is_for_thread ? thread.tid : 0);
}

void deliver_signals(Kernel& kernel, Thread& thread) {
    kernel.cpu().trace_interrupt(thread);
    // A fault belongs to the interrupted instruction, so its frame must be the first.
    if (const std::optional<siginfo_t> fault = std::exchange(thread.signals.fault, {}))
        deliver(kernel, thread, *fault, true);
    while (kernel.signals().has_signal_for(kernel, thread))
        deliver(kernel, thread, kernel.signals().take_next(kernel, thread), false);
    if (thread.signals.saved_mask) kernel.signals().restore_mask(kernel, thread);
}

void act_by_default(Kernel& kernel, Thread& thread, const siginfo_t& info) {
    const int signal = info.si_signo;
    const bool only_stops = signal >= SIGSTOP && signal <= SIGTTOU;
    if (!only_stops) report_handled_crash(kernel);
    if (abi::is_crash_signal(signal)) {
        const abi::CrashReport crash = serve::crash_at(info, thread.pc, thread.registers);
        if (thread.handled_crash.is_echo(crash)) {
            report(kernel, thread.handled_crash.crash(), thread.handled_culprit);
        } else {
            report(kernel, crash, kernel.cpu().culprit_of(thread));
        }
    }
    if (!only_stops) kernel.cpu().note_end(kernel);
    // The lock stays held, so that no other thread is writing its trace when the process ends.
    if (kernel.borrows_memory() && !only_stops) kernel.space().unlock();
    take_default_action(signal);
    CHECK(only_stops);
    kernel.signals().install(kernel, signal);
}

void raise_fetch_fault(Thread& thread, Address address) {
    constexpr std::uint64_t kPageFault = 14;
    constexpr std::uint64_t kUserFetch = 0x14;
    std::uint8_t byte = 0;
    siginfo_t info{};
    info.si_signo = SIGSEGV;
    info.si_code = read_guest(address, byte) ? SEGV_ACCERR : SEGV_MAPERR;
    info.si_addr = reinterpret_cast<void*>(address);
    thread.signals.trap_number = kPageFault;
    thread.signals.error_code = kUserFetch;
    thread.signals.fault = info;
}

bool report_handled_crash(Kernel& kernel, Thread& thread) {
    if (!thread.handled_crash.is_active() || !is_in_crash_handler(thread)) return false;
    report(kernel, thread.handled_crash.crash(), thread.handled_culprit);
    return true;
}

bool report_handled_crash(Kernel& kernel) {
    // The saved registers of a real thread that is running say nothing.
    return std::ranges::any_of(kernel.scheduler().threads(), [&](Thread* thread) {
        return thread->in_runtime != 0 && report_handled_crash(kernel, *thread);
    });
}

}  // namespace branchfuzz::runtime
