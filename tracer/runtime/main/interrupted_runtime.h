/// What the signal handlers of both CPUs do alike. FS may be the guest's, so nothing here uses
/// thread-local storage.
#pragma once

#include <ucontext.h>

#include "tracer/runtime/kernel/kernel.h"

namespace branchfuzz::runtime {

constexpr greg_t kTrapFlag = 0x100;

template <typename T>
greg_t as_register(T value) {
    return static_cast<greg_t>(abi::to_word(value));
}

/// Whether the current instruction has raised the signal.
bool is_fault(const siginfo_t& info);
/// Returns true for a fault that is the supervisor's doing, or in a guarded copy. The interrupted
/// code can then go on.
bool mend_fault(Kernel& kernel, const siginfo_t& info, greg_t* registers);
[[noreturn]] void fail_on_own_fault(const siginfo_t& info, const greg_t* registers);
/// Keeps a fault of the guest's for the kernel.
void keep_fault(Thread& thread, const siginfo_t& info, const greg_t* registers);
/// Keeps any other signal for the kernel, and holds back the next.
void keep_signal(Thread& thread, const siginfo_t& info, ucontext_t& context);
/// In the runtime: makes sure that no system call blocks before a signal is looked at.
void leave_system_call(greg_t* registers);

}  // namespace branchfuzz::runtime
