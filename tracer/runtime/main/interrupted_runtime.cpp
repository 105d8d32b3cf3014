#include "tracer/runtime/main/interrupted_runtime.h"

namespace branchfuzz::runtime {

bool is_fault(const siginfo_t& info) {
    return (signal_bit(info.si_signo) & kFaultSignals) != 0 && info.si_code > 0;
}

bool mend_fault(Kernel& kernel, const siginfo_t& info, greg_t* registers) {
    constexpr greg_t kWasWrite = 2;
    if (info.si_signo == SIGSEGV && (registers[REG_ERR] & kWasWrite) != 0 &&
        kernel.supervisor().allow_write(abi::to_word(info.si_addr)))
        return true;
    if (registers[REG_RIP] != as_register(+guarded_copy_instruction)) return false;
    registers[REG_RIP] = as_register(+guarded_copy_done);
    return true;
}

void fail_on_own_fault(const siginfo_t& info, const greg_t* registers) {
    abi::Text<128> what;
    what.assign("signal ");
    what.append(serve::Digits(info.si_signo).view());
    what.append(" in its own code at 0x");
    what.append(serve::Digits(registers[REG_RIP], 16).view());
    what.append(", for address 0x");
    what.append(serve::Digits(abi::to_word(info.si_addr), 16).view());
    serve::fail_check(what.view(), __FILE_NAME__, __LINE__);
}

void keep_fault(Thread& thread, const siginfo_t& info, const greg_t* registers) {
    thread.signals.trap_number = registers[REG_TRAPNO];
    thread.signals.error_code = registers[REG_ERR];
    thread.signals.fault = info;
}

void keep_signal(Thread& thread, const siginfo_t& info, ucontext_t& context) {
    const std::uint64_t blocked = thread.host->receive(info);
    std::memcpy(&context.uc_sigmask, &blocked, sizeof blocked);
    thread.signal_waits = 1;
}

void leave_system_call(greg_t* registers) {
    const auto pc = static_cast<Address>(registers[REG_RIP]);
    const Address instruction = abi::to_word(+guest_syscall_instruction);
    if (pc < abi::to_word(&guest_syscall) || pc > instruction) return;
    // Linux has moved the pc back to restart the call if SYSCALL has left its mark in rcx.
    const bool has_started = pc == instruction && registers[REG_RCX] != 0;
    registers[REG_RAX] = has_started ? kRestartable : kNotStarted;
    registers[REG_RIP] = as_register(+guest_syscall_done);
}

}  // namespace branchfuzz::runtime
