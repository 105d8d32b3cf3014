#include "tracer/runtime/main/signal_handler.h"

#include "tracer/runtime/kernel/signals/frames.h"
#include "tracer/runtime/main/interrupted_runtime.h"
#include "tracer/runtime/main/translated_cpu.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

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
        leave_system_call(registers_);
    } else if (const Origin* origin = cpu_.cache().origin_of(host_pc_);
               origin != nullptr && is_at(*origin)) {
        stop_at(*origin);
    } else {
        thread_.is_stepping = true;
        registers_[REG_EFL] |= kTrapFlag;
    }
}

bool Interruption::empty_full_log(Address address) {
    if (thread_.log_used != kLogSize ||
        address - abi::to_word(thread_.log()) - kLogSize >= sizeof(LogRecord))
        return false;
    kernel_.space().lock();
    cpu_.empty_log(thread_);
    kernel_.space().unlock();
    registers_[REG_RCX] = 0;
    return true;
}

void Interruption::take_fault(siginfo_t info) {
    if (mend_fault(kernel_, info, registers_)) return;
    const Address address = abi::to_word(info.si_addr);
    const Origin* origin = thread_.in_runtime == 0 ? cpu_.cache().origin_of(host_pc_) : nullptr;
    if (origin == nullptr) fail_on_own_fault(info, registers_);
    if (empty_full_log(address)) return;

    if (origin->spilled != Reg::none && !is_at(*origin))
        registers_[kContextSlots[static_cast<std::size_t>(origin->spilled)]] =
            as_register(thread_.spill_scratch);
    if (address == host_pc_) info.si_addr = reinterpret_cast<void*>(origin->pc);
    keep_fault(thread_, info, registers_);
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
    keep_signal(thread_, info, context_);
    stop_soon();
}

}  // namespace

void handle_host_signal(int signal, siginfo_t* info, void* interrupted) {
    clear_flags();
    Interruption interruption(*static_cast<ucontext_t*>(interrupted));
    if (signal == SIGTRAP && info->si_code == TRAP_TRACE) {
        interruption.take_step();
    } else if (is_fault(*info)) {
        interruption.take_fault(*info);
    } else {
        interruption.take_signal(*info);
    }
}

}  // namespace branchfuzz::runtime
