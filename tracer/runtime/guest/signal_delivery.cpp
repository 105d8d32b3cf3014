#include "tracer/runtime/guest/signal_delivery.h"

#include <ucontext.h>

#include <bit>
#include <cerrno>
#include <mutex>

#include "tracer/runtime/guest/signal_capture.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::uint64_t kRedZone = 128;
constexpr std::uint64_t kDirectionFlag = 0x400;
constexpr std::uint64_t kUserFlags = 0x40cd5;  // The status flags, DF and AC.
constexpr unsigned kAutoDisarm = 1U << 31;
constexpr std::uint32_t kXsaveMagic = 0x46505853;
constexpr std::uint32_t kXsaveEndMagic = 0x46505845;

/// The kernel's rt_sigframe. The vector state lies above it.
struct SignalFrame {
    Address return_address;
    std::uint64_t flags;
    Address link;
    stack_t stack;
    mcontext_t machine;
    std::uint64_t blocked;
    siginfo_t info;
};

bool on_alternate_stack(const stack_t& stack, Address sp) {
    return sp - abi::to_word(stack.ss_sp) - 1 < stack.ss_size;
}

stack_t describe_alternate_stack(Thread& thread) {
    stack_t stack = thread.signals.alternate_stack;
    if (on_alternate_stack(stack, thread[Reg::rsp])) stack.ss_flags |= SS_ONSTACK;
    return stack;
}

long set_alternate_stack(Thread& thread, stack_t stack) {
    constexpr std::size_t kSmallest = 2048;
    if (on_alternate_stack(thread.signals.alternate_stack, thread[Reg::rsp])) return -EPERM;
    const unsigned mode = stack.ss_flags & ~kAutoDisarm;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return -EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < kSmallest) return -ENOMEM;
    stack.ss_flags &= ~SS_ONSTACK;
    thread.signals.alternate_stack = mode == SS_DISABLE ? stack_t{nullptr, SS_DISABLE, 0} : stack;
    return 0;
}

SignalFrame make_frame(Thread& thread, const siginfo_t& info, Address restorer, Address vectors) {
    constexpr std::uint64_t kHasXsaveAndSs = 7;
    constexpr greg_t kUserSegments = 0x002b000000000033;
    SignalFrame frame{restorer, kHasXsaveAndSs,         0,   describe_alternate_stack(thread),
                      {},       thread.signals.blocked, info};
    greg_t* const registers = frame.machine.gregs;
    for (std::size_t i = 0; i < kContextSlots.size(); ++i) {
        registers[kContextSlots[i]] = static_cast<greg_t>(thread.registers[i]);
    }
    registers[REG_RIP] = static_cast<greg_t>(thread.pc);
    registers[REG_EFL] = static_cast<greg_t>(thread.flags);
    registers[REG_CSGSFS] = kUserSegments;
    registers[REG_TRAPNO] = static_cast<greg_t>(thread.signals.trap_number);
    registers[REG_ERR] = static_cast<greg_t>(thread.signals.error_code);
    registers[REG_CR2] = reinterpret_cast<greg_t>(info.si_addr);
    frame.machine.fpregs = reinterpret_cast<fpregset_t>(vectors);
    return frame;
}

/// Sets the thread up to run the handler. Returns false if its stack has no room.
bool enter_handler(Thread& thread, const siginfo_t& info, const SignalAction& action) {
    stack_t& alternate = thread.signals.alternate_stack;
    const bool switches = (action.flags & SA_ONSTACK) != 0 && alternate.ss_size != 0 &&
                          !on_alternate_stack(alternate, thread[Reg::rsp]);
    const Address top =
        switches ? abi::to_word(alternate.ss_sp) + alternate.ss_size : thread[Reg::rsp] - kRedZone;
    const Address vectors = (top - sizeof(VectorState) - sizeof kXsaveEndMagic) & ~Address{63};
    const Address frame = ((vectors - sizeof(SignalFrame)) & ~Address{15}) - sizeof(Address);
    const bool uses_alternate = switches || on_alternate_stack(alternate, thread[Reg::rsp]);
    if (uses_alternate && !on_alternate_stack(alternate, frame)) return false;

    thread.vectors.for_software = {kXsaveMagic, sizeof(VectorState) + sizeof kXsaveEndMagic,
                                   static_cast<std::uint32_t>(thread.xsave_mask), 0,
                                   sizeof(VectorState)};
    if (!write_guest(vectors, thread.vectors) ||
        !write_guest(vectors + sizeof(VectorState), kXsaveEndMagic) ||
        !write_guest(frame, make_frame(thread, info, action.restorer, vectors))) {
        return false;
    }
    if ((alternate.ss_flags & kAutoDisarm) != 0) alternate = {nullptr, SS_DISABLE, 0};

    thread.pc = action.handler;
    thread[Reg::rsp] = frame;
    thread[Reg::rdi] = info.si_signo;
    thread[Reg::rsi] = frame + offsetof(SignalFrame, info);
    thread[Reg::rdx] = frame + offsetof(SignalFrame, flags);
    thread[Reg::rax] = 0;
    thread.flags &= ~kDirectionFlag;
    thread.vectors.reset();
    thread.signals.blocked =
        std::exchange(thread.signals.waiting_mask, {}).value_or(thread.signals.blocked) |
        action.mask;
    if ((action.flags & SA_NODEFER) == 0) thread.signals.blocked |= signal_bit(info.si_signo);
    return true;
}

/// The covered branch that led to the thread's pc if that holds no code; else the pc.
Address culprit_of(Runtime& runtime, const Thread& thread) {
    const Origin* origin =
        runtime.cache.origin_of(runtime.cache.host_address(thread.last_transfer));
    return thread.resume_at == nullptr && origin != nullptr ? origin->pc : thread.pc;
}

void report(Runtime& runtime, abi::CrashReport crash, Address culprit) {
    serve::describe(runtime.channel, 0, crash, culprit);
    serve::publish(runtime.channel, crash);
}

bool is_in_crash_handler(Thread& thread) {
    serve::HandledCrash& handled = thread.handled_crash;
    handled.observe(0, thread[Reg::rsp]);
    return handled.is_active() && handled.is_frame_intact(0);
}

void act_by_default(Runtime& runtime, Thread& thread, const siginfo_t& info) {
    if (abi::is_crash_signal(info.si_signo)) {
        report_handled_crash(runtime);
        const abi::CrashReport crash = serve::crash_at(info, thread.pc, thread.registers);
        if (thread.handled_crash.is_echo(crash)) {
            report(runtime, thread.handled_crash.crash(), thread.handled_culprit);
        } else {
            report(runtime, crash, culprit_of(runtime, thread));
        }
        // No other thread may be in the middle of writing packets when the process ends.
        if (!thread.borrows_memory) runtime.lock.lock();
    }
    take_default_action(info.si_signo);
}

void deliver(Runtime& runtime, Thread& thread, const siginfo_t& info, bool forced) {
    const int signal = info.si_signo;
    if (runtime.channel.control.run.timed_out) {
        runtime.write_packets(thread);
        sys(SYS_kill, sys(SYS_getpid), SIGKILL);
    }
    SignalAction& installed = (*thread.signals.actions)[signal];
    SignalAction action = installed;
    const bool blocked = (thread.signals.blocked & signal_bit(signal)) != 0;
    if (forced && (blocked || action.handler == kIgnoreAction)) action.handler = kDefaultAction;
    if (action.handler == kIgnoreAction) return;

    runtime.write_packets(thread, true, signal);
    if (action.handler == kDefaultAction) {
        act_by_default(runtime, thread, info);
        return;
    }
    thread.signals.has_had_handler = true;
    if ((action.flags & SA_RESETHAND) != 0) {
        installed.handler = kDefaultAction;
        install_action(signal, installed);
    }

    const bool first_crash = abi::is_crash_signal(signal) && !is_in_crash_handler(thread);
    const abi::CrashReport crash = serve::crash_at(info, thread.pc, thread.registers);
    const Address culprit = culprit_of(runtime, thread);
    if (!enter_handler(thread, info, action)) {
        siginfo_t no_room{};
        no_room.si_signo = SIGSEGV;
        no_room.si_code = SI_KERNEL;
        act_by_default(runtime, thread, signal == SIGSEGV ? info : no_room);
    } else if (first_crash) {
        thread.handled_crash.enter(0, crash, thread[Reg::rsp]);
        thread.handled_culprit = culprit;
    }
}

}  // namespace

void deliver_signals(Runtime& runtime, Thread& thread) {
    GuestSignals& signals = thread.signals;
    // The pc is past an INT3, and the trace must stop at it.
    const bool at_breakpoint = (signals.forced & signal_bit(SIGTRAP)) != 0;
    runtime.log(thread, LogRecord::Kind::interrupt, thread.pc - (at_breakpoint ? 1 : 0),
                std::exchange(signals.unlogged, 0));
    do {
        thread.signal_waits = 0;
        while (const std::uint64_t waiting = deliverable_signals(thread)) {
            // A fault belongs to the interrupted instruction, so its frame must be the first.
            const std::uint64_t faults = signals.forced;
            const int signal = std::countr_zero(faults != 0 ? faults : waiting) + 1;
            const siginfo_t info = thread.signal_details[signal];
            signals.taken &= ~signal_bit(signal);
            signals.forced &= ~signal_bit(signal);
            deliver(runtime, thread, info, faults != 0);
        }
    } while (set_guest_mask(thread, signals.blocked) != 0);
    signals.waiting_mask.reset();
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
    queue_signal(thread, info, true);
}

void report_handled_crash(Runtime& runtime) {
    Thread& self = Thread::current();
    for (Thread* thread = runtime.threads; thread != nullptr; thread = thread->next) {
        // The saved registers of a thread that is running say nothing.
        const bool same_process =
            thread == &self || !(self.borrows_memory || thread->borrows_memory);
        if (same_process && !thread->released && thread->in_runtime != 0)
            report_handled_crash(runtime, *thread);
    }
}

void report_handled_crash(Runtime& runtime, Thread& thread) {
    if (is_in_crash_handler(thread))
        report(runtime, thread.handled_crash.crash(), thread.handled_culprit);
}

long do_rt_sigaction(Thread& thread, const Syscall& call) {
    const auto signal = static_cast<int>(call.args[0]);
    if (signal < 1 || signal > kLastSignal || call.args[3] != sizeof(std::uint64_t)) return -EINVAL;
    SignalAction& installed = (*thread.signals.actions)[signal];
    const SignalAction previous = installed;
    if (call.args[1] != 0) {
        SignalAction action{};
        if (!read_guest(call.args[1], action)) return -EFAULT;
        if (const long result = install_action(signal, action); result != 0) return result;
        action.mask &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
        installed = action;
    }
    return call.args[2] == 0 || write_guest(call.args[2], previous) ? 0 : -EFAULT;
}

long do_rt_sigprocmask(Thread& thread, const Syscall& call) {
    if (call.args[3] != sizeof(std::uint64_t)) return -EINVAL;
    const std::uint64_t previous = thread.signals.blocked;
    if (call.args[1] != 0) {
        std::uint64_t set = 0;
        if (!read_guest(call.args[1], set)) return -EFAULT;
        switch (static_cast<int>(call.args[0])) {
            case SIG_BLOCK: set |= previous; break;
            case SIG_UNBLOCK: set = previous & ~set; break;
            case SIG_SETMASK: break;
            default: return -EINVAL;
        }
        if (const long result = set_guest_mask(thread, set); result != 0) return result;
    }
    return call.args[2] == 0 || write_guest(call.args[2], previous) ? 0 : -EFAULT;
}

long do_rt_sigpending(const Thread& thread, const Syscall& call) {
    std::uint64_t pending = 0;
    if (call.args[1] > sizeof pending) return -EINVAL;
    sys(SYS_rt_sigpending, &pending, sizeof pending);
    pending = (pending | thread.signals.taken) & thread.signals.blocked;
    return write_guest(call.args[0], &pending, call.args[1]) ? 0 : -EFAULT;
}

std::optional<long> take_held_signal(Thread& thread, const Syscall& call) {
    std::uint64_t wanted = 0;
    read_guest(call.args[0], wanted);
    wanted &= thread.signals.taken;
    if (wanted == 0) return std::nullopt;
    const int signal = std::countr_zero(wanted) + 1;
    thread.signals.taken &= ~signal_bit(signal);
    return call.args[1] == 0 || write_guest(call.args[1], thread.signal_details[signal]) ? signal
                                                                                         : -EFAULT;
}

void note_interrupted_wait(Thread& thread, const Syscall& call) {
    Address mask = 0;
    switch (call.number) {
        case SYS_rt_sigsuspend: mask = call.args[0]; break;
        case SYS_ppoll: mask = call.args[3]; break;
        case SYS_epoll_pwait:
        case SYS_epoll_pwait2: mask = call.args[4]; break;
        case SYS_pselect6: read_guest(call.args[5], mask); break;
        default: break;
    }
    if (std::uint64_t blocked = 0; mask != 0 && read_guest(mask, blocked))
        thread.signals.waiting_mask = blocked;
}

long do_sigaltstack(Thread& thread, const Syscall& call) {
    const stack_t previous = describe_alternate_stack(thread);
    if (call.args[0] != 0) {
        stack_t stack{};
        if (!read_guest(call.args[0], stack)) return -EFAULT;
        if (const long result = set_alternate_stack(thread, stack); result != 0) return result;
    }
    return call.args[1] == 0 || write_guest(call.args[1], previous) ? 0 : -EFAULT;
}

long do_rt_sigreturn(Thread& thread) {
    const Address address = thread[Reg::rsp] - sizeof(Address);
    SignalFrame frame{};
    VectorState vectors{};
    vectors.reset();
    if (!read_guest(address, &frame, offsetof(SignalFrame, info)) ||
        (frame.machine.fpregs != nullptr &&
         !read_guest(abi::to_word(frame.machine.fpregs), vectors))) {
        raise_fetch_fault(thread, address);
        return 0;
    }
    if (const long result = set_guest_mask(thread, frame.blocked); result != 0) return result;

    const greg_t* const registers = frame.machine.gregs;
    for (std::size_t i = 0; i < kContextSlots.size(); ++i) {
        thread.registers[i] = registers[kContextSlots[i]];
    }
    thread.pc = registers[REG_RIP];
    thread.flags = (thread.flags & ~kUserFlags) | (registers[REG_EFL] & kUserFlags);
    // XRSTOR faults on reserved bits, and the guest has been able to write anything.
    vectors.present &= thread.xsave_mask;
    vectors.must_be_zero = {};
    vectors.mxcsr &= 0xffff;
    thread.vectors = vectors;
    set_alternate_stack(thread, frame.stack);
    if (thread.handled_crash.frame() == address) thread.handled_crash.forget();
    return 0;
}

}  // namespace branchfuzz::runtime
