#include "tracer/runtime/main/signal_handler.h"

#include "tracer/runtime/kernel/signals/frames.h"
#include "tracer/runtime/main/translated_cpu.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr greg_t kTrapFlag = 0x100;

template <typename T>
greg_t as_register(T value) {
    return static_cast<greg_t>(abi::to_word(value));
}

[[noreturn]] void fail_on_fault(int signal, std::uint64_t host_pc, Address address) {
    abi::Text<128> what;
    what.assign("signal ");
    what.append(serve::Digits(signal).view());
    what.append(" in its own code at 0x");
    what.append(serve::Digits(host_pc, 16).view());
    what.append(", for address 0x");
    what.append(serve::Digits(address, 16).view());
    serve::fail_check(what.view(), __FILE_NAME__, __LINE__);
}

/// A thread as a signal has found it. FS is the guest's, so nothing here may use thread-local
/// storage.
class Interruption {
public:
    explicit Interruption(ucontext_t& context)
        : thread_(Thread::current()),
          kernel_(*AddressSpace::slot_of(*thread_.host).kernel),
          cpu_(static_cast<TranslatedCpu&>(kernel_.cpu())),
          context_(context),
          registers_(+context.uc_mcontext.gregs),
          host_pc_(registers_[REG_RIP]) {}

    void take_step();
    void take_fault(siginfo_t info);
    void take_signal(const siginfo_t& info);

private:
    void stop_at(const Origin& origin);
    void stop_soon();
    void leave_system_call();
    bool empty_full_log(Address address);
    [[nodiscard]] bool is_at(const Origin& origin) const {
        return cpu_.cache().host_address(origin.host_offset) == host_pc_;
    }

    Thread& thread_;
    Kernel& kernel_;
    TranslatedCpu& cpu_;
    ucontext_t& context_;
    greg_t* registers_;
    std::uint64_t host_pc_;
};

/// Makes the thread enter the runtime as the guest before `origin`'s instruction.
void Interruption::stop_at(const Origin& origin) {
    thread_.pc = origin.pc;
    thread_.exit = 0;
    thread_.unlogged = origin.unlogged;
    thread_.is_stepping = false;
    registers_[REG_EFL] &= ~kTrapFlag;
    registers_[REG_RIP] = as_register(&enter_runtime);
    // From here on the thread must not be stepped, or stopped again.
    thread_.in_runtime = 1;
}

void Interruption::stop_soon() {
    if (thread_.in_runtime != 0) {
        thread_.is_stepping = false;
        registers_[REG_EFL] &= ~kTrapFlag;
        leave_system_call();
    } else if (const Origin* origin = cpu_.cache().origin_of(host_pc_);
               origin != nullptr && is_at(*origin)) {
        stop_at(*origin);
    } else {
        thread_.is_stepping = true;
        registers_[REG_EFL] |= kTrapFlag;
    }
}

void Interruption::leave_system_call() {
    const std::uint64_t instruction = abi::to_word(+guest_syscall_instruction);
    if (host_pc_ < abi::to_word(&guest_syscall) || host_pc_ > instruction) return;
    // Linux has moved the pc back to restart the call if SYSCALL has left its mark in rcx.
    const bool has_started = host_pc_ == instruction && registers_[REG_RCX] != 0;
    registers_[REG_RAX] = has_started ? kRestartable : kNotStarted;
    registers_[REG_RIP] = as_register(+guest_syscall_done);
}

bool Interruption::empty_full_log(Address address) {
    if (thread_.log_used != kLogSize ||
        address - abi::to_word(thread_.log()) - kLogSize >= sizeof(LogRecord))
        return false;
    kernel_.space().lock();
    cpu_.trace().write(thread_, false);
    kernel_.space().unlock();
    registers_[REG_RCX] = 0;
    return true;
}

void Interruption::take_fault(siginfo_t info) {
    constexpr greg_t kWasWrite = 2;
    const Address address = abi::to_word(info.si_addr);
    if (info.si_signo == SIGSEGV && (registers_[REG_ERR] & kWasWrite) != 0 &&
        kernel_.supervisor().allow_write(address))
        return;
    if (host_pc_ == abi::to_word(+guarded_copy_instruction)) {
        registers_[REG_RIP] = as_register(+guarded_copy_done);
        return;
    }
    const Origin* origin = thread_.in_runtime == 0 ? cpu_.cache().origin_of(host_pc_) : nullptr;
    if (origin == nullptr) fail_on_fault(info.si_signo, host_pc_, address);
    if (empty_full_log(address)) return;

    if (origin->spilled != Reg::none && !is_at(*origin))
        registers_[kContextSlots[static_cast<std::size_t>(origin->spilled)]] =
            as_register(thread_.spill_scratch);
    if (address == host_pc_) info.si_addr = reinterpret_cast<void*>(origin->pc);
    thread_.signals.trap_number = registers_[REG_TRAPNO];
    thread_.signals.error_code = registers_[REG_ERR];
    thread_.signals.fault = info;
    stop_at(*origin);
}

void Interruption::take_step() {
    if (!thread_.is_stepping) {
        serve::refuse(kernel_.channel(), {kernel_.surroundings().program.view(),
                                          " single-steps itself with the trap flag.\nThe software "
                                          "tracers cannot do that; it needs a hardware tracer."});
    }
    stop_soon();
}

void Interruption::take_signal(const siginfo_t& info) {
    const std::uint64_t blocked = thread_.host->receive(info);
    std::memcpy(&context_.uc_sigmask, &blocked, sizeof blocked);
    thread_.signal_waits = 1;
    stop_soon();
}

}  // namespace

void handle_host_signal(int signal, siginfo_t* info, void* interrupted) {
    clear_flags();
    Interruption interruption(*static_cast<ucontext_t*>(interrupted));
    if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
        interruption.take_step();
    } else if ((signal_bit(signal) & kCpuSignals) != 0 && info->si_code > 0) {
        interruption.take_fault(*info);
    } else {
        interruption.take_signal(*info);
    }
}

}  // namespace branchfuzz::runtime
