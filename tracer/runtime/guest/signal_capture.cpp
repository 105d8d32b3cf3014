#include "tracer/runtime/guest/signal_capture.h"

#include <ucontext.h>

#include <cstring>

#include "tracer/runtime/runtime.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::uint64_t kRestorerFlag = 0x04000000;

template <typename T>
greg_t as_register(T value) {
    return static_cast<greg_t>(abi::to_word(value));
}

/// Makes the interrupted thread enter the runtime as the guest before `origin`'s instruction.
void stop_at(Thread& thread, greg_t* registers, const Origin& origin) {
    thread.pc = origin.pc;
    thread.exit = 0;
    thread.signals.unlogged = origin.unlogged;
    thread.signals.stepping = false;
    registers[REG_EFL] &= ~kTrapFlag;
    registers[REG_RIP] = as_register(&enter_runtime);
    // From here on the thread must not be stepped, or stopped again.
    thread.in_runtime = 1;
}

void stop_soon(const CodeCache& cache, Thread& thread, greg_t* registers) {
    const auto host_pc = static_cast<std::uint64_t>(registers[REG_RIP]);
    if (thread.in_runtime != 0) {
        thread.signals.stepping = false;
        registers[REG_EFL] &= ~kTrapFlag;
        if (host_pc >= abi::to_word(&guest_syscall) &&
            host_pc <= abi::to_word(+guest_syscall_instruction)) {
            registers[REG_RIP] = as_register(+guest_syscall_interrupted);
        }
        return;
    }
    const Origin* origin = cache.origin_of(host_pc);
    if (origin != nullptr && cache.host_address(origin->host_offset) == host_pc) {
        stop_at(thread, registers, *origin);
    } else {
        thread.signals.stepping = true;
        registers[REG_EFL] |= kTrapFlag;
    }
}

void handle_fault(Runtime& runtime, Thread& thread, siginfo_t info, greg_t* registers) {
    const auto host_pc = static_cast<std::uint64_t>(registers[REG_RIP]);
    if (host_pc == abi::to_word(+guarded_copy_instruction)) {
        registers[REG_RIP] = as_register(+guarded_copy_done);
        return;
    }
    const Origin* origin = thread.in_runtime == 0 ? runtime.cache.origin_of(host_pc) : nullptr;
    if (origin == nullptr) {
        // The runtime's own fault. The engine sees a crash that the native program does not
        // confirm.
        take_default_action(info.si_signo);
        return;
    }
    const std::uint64_t past_log =
        abi::to_word(info.si_addr) - abi::to_word(thread.log()) - kLogSize;
    if (thread.log_used == kLogSize && past_log < sizeof(LogRecord)) {
        runtime.write_packets(thread, false);
        registers[REG_RCX] = 0;
        return;
    }

    if (origin->spilled != Reg::none &&
        runtime.cache.host_address(origin->host_offset) != host_pc) {
        registers[kContextSlots[static_cast<std::size_t>(origin->spilled)]] =
            as_register(thread.spill_scratch);
    }
    if (abi::to_word(info.si_addr) == host_pc) info.si_addr = reinterpret_cast<void*>(origin->pc);
    thread.signals.trap_number = registers[REG_TRAPNO];
    thread.signals.error_code = registers[REG_ERR];
    queue_signal(thread, info, true);
    stop_at(thread, registers, *origin);
}

void after_step(Runtime& runtime, Thread& thread, greg_t* registers) {
    if (thread.signals.stepping) {
        stop_soon(runtime.cache, thread, registers);
        return;
    }
    serve::refuse(runtime.channel, {runtime.program.view(),
                                    " single-steps itself with the trap flag.\nThe software "
                                    "tracers cannot do that; it needs a hardware tracer."});
}

// FS is the guest's here, so nothing below may use thread-local storage.
void on_signal(int signal, siginfo_t* info, void* interrupted) {
    clear_flags();
    Runtime& runtime = Runtime::instance();
    Thread& thread = Thread::current();
    auto& context = *static_cast<ucontext_t*>(interrupted);
    greg_t* const registers = context.uc_mcontext.gregs;

    if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
        after_step(runtime, thread, registers);
    } else if ((signal_bit(signal) & kCpuSignals) != 0 && info->si_code > 0) {
        handle_fault(runtime, thread, *info, registers);
    } else {
        queue_signal(thread, *info, false);
        if (thread.signal_waits == 0) return;
        const std::uint64_t blocked = ~kCpuSignals;
        std::memcpy(&context.uc_sigmask, &blocked, sizeof blocked);
        stop_soon(runtime.cache, thread, registers);
    }
}

long set_kernel_action(int signal, const SignalAction& action) {
    return sys(SYS_rt_sigaction, signal, &action, nullptr, sizeof action.mask);
}

}  // namespace

void capture_signals(Thread& thread) {
    SignalActions& actions = *thread.signals.actions;
    for (int signal = 1; signal <= kLastSignal; ++signal) {
        sys(SYS_rt_sigaction, signal, nullptr, &actions[signal], sizeof(std::uint64_t));
        if (abi::is_crash_signal(signal)) install_action(signal, actions[signal]);
    }
    std::uint64_t blocked = 0;
    sys(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &blocked, sizeof blocked);
    set_guest_mask(thread, blocked);
}

long install_action(int signal, const SignalAction& guest) {
    const bool needed = (signal_bit(signal) & kCpuSignals) != 0 ||
                        (abi::is_crash_signal(signal) && guest.handler == kDefaultAction);
    if (!needed && guest.handler <= kIgnoreAction) return set_kernel_action(signal, guest);

    constexpr std::uint64_t kKernelsBusiness = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
    return set_kernel_action(signal, {.handler = abi::to_word(&on_signal),
                                      .flags = SA_SIGINFO | SA_ONSTACK | kRestorerFlag |
                                               (guest.flags & kKernelsBusiness),
                                      .restorer = abi::to_word(&return_from_signal),
                                      .mask = ~std::uint64_t{0}});
}

long set_kernel_mask(std::uint64_t blocked) {
    const Syscall call{SYS_rt_sigprocmask,
                       {SIG_SETMASK, abi::to_word(&blocked), 0, sizeof blocked}};
    return guest_syscall(&call);
}

long set_guest_mask(Thread& thread, std::uint64_t blocked) {
    blocked &= ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    const long result = set_kernel_mask(blocked & ~kCpuSignals);
    if (result != 0) return result;
    thread.signals.blocked = blocked;
    if (deliverable_signals(thread) != 0) thread.signal_waits = 1;
    return 0;
}

void queue_signal(Thread& thread, const siginfo_t& info, bool forced) {
    thread.signal_details[info.si_signo] = info;
    thread.signals.taken |= signal_bit(info.si_signo);
    if (forced) thread.signals.forced |= signal_bit(info.si_signo);
    if (deliverable_signals(thread) != 0) thread.signal_waits = 1;
}

// The kernel has judged the other signals already, perhaps by a mask that sigsuspend set for a
// moment.
std::uint64_t deliverable_signals(const Thread& thread) {
    const GuestSignals& signals = thread.signals;
    return (signals.taken & ~(signals.blocked & kCpuSignals)) | signals.forced;
}

void take_default_action(int signal) {
    const std::uint64_t bit = signal_bit(signal);
    set_kernel_action(signal, {});
    sys(SYS_tkill, sys(SYS_gettid), signal);
    sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &bit, nullptr, sizeof bit);
}

}  // namespace branchfuzz::runtime
