#include "tracer/runtime/main/native/native_signals.h"

#include <immintrin.h>
#include <linux/audit.h>

#include "tracer/abi/door.h"
#include "tracer/runtime/main/interrupted_runtime.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

bool is_entering(Address pc) {
    return pc == abi::door::kToGuest ||
           (pc >= abi::to_word(+native_entry_start) && pc < abi::to_word(+native_entry_given_up));
}

void interrupt_runtime(Kernel& kernel, Thread& thread, const siginfo_t& info, ucontext_t& context) {
    greg_t* const registers = +context.uc_mcontext.gregs;
    if (is_fault(info)) {
        if (!mend_fault(kernel, info, registers)) fail_on_own_fault(info, registers);
    } else if (!HostTask::is_tick(info)) {
        keep_signal(thread, info, context);
        leave_system_call(registers);
    }
}

void refuse_unusual_modes(Kernel& kernel, const greg_t* registers) {
    constexpr std::uint16_t kCodeSegment = 0x33;
    const bool steps = (registers[REG_EFL] & kTrapFlag) != 0;
    if (!steps && static_cast<std::uint16_t>(registers[REG_CSGSFS]) == kCodeSegment) return;
    serve::refuse(kernel.channel(), {steps ? "it single-steps itself" : "it runs 32-bit code",
                                     ".\nUse --mode fork."});
}

NativeExit take(Kernel& kernel, Thread& thread, const siginfo_t& info, ucontext_t& context) {
    constexpr int kFromDispatch = 2;
    greg_t* const registers = +context.uc_mcontext.gregs;
    if (info.si_signo == SIGSYS && info.si_code == kFromDispatch)
        return info.si_arch == AUDIT_ARCH_X86_64 ? NativeExit::call : NativeExit::legacy_call;
    if (HostTask::is_tick(info)) return NativeExit::tick;
    if (!is_fault(info)) {
        keep_signal(thread, info, context);
    } else if (mend_fault(kernel, info, registers)) {
        return NativeExit::mended;
    } else {
        keep_fault(thread, info, registers);
    }
    return NativeExit::signal;
}

}  // namespace

void handle_native_signal(int /*signal*/, siginfo_t* info, void* interrupted) {
    clear_flags();
    auto& context = *static_cast<ucontext_t*>(interrupted);
    greg_t* const registers = +context.uc_mcontext.gregs;
    HostTask& host = HostTask::with_signal_stack(context.uc_stack);
    Kernel& kernel = *AddressSpace::slot_of(host).kernel;
    Thread& thread = host.current();
    const bool was_entering = is_entering(registers[REG_RIP]);
    if (thread.in_runtime != 0 && !was_entering)
        return interrupt_runtime(kernel, thread, *info, context);

    host.selector() = 0;
    thread.in_runtime = 1;
    if (!was_entering) thread.guest_gs = _readgsbase_u64();
    _writegsbase_u64(abi::to_word(&thread));
    refuse_unusual_modes(kernel, registers);
    // IRETQ itself faults on an impossible pc, which is then the guest's fault.
    const NativeExit exit = take(kernel, thread, *info, context);
    if (was_entering) {
        registers[REG_RIP] = as_register(+native_entry_given_up);
        return;
    }
    thread.exit = static_cast<std::uint32_t>(exit);
    thread.pc = registers[REG_RIP];
    registers[REG_RIP] = as_register(&enter_runtime);
}

}  // namespace branchfuzz::runtime
