#include "tracer/process/warden/native_function.h"

#include <sys/mman.h>
#include <sys/uio.h>

#include "tracer/serve/module_marks.h"
#include "tracer/serve/module_registry.h"
#include "tracer/serve/server.h"

namespace branchfuzz::warden {

void NativeFunction::add_rules(Filter& filter) {
    filter.add(SCMP_ACT_TRACE(0), SYS_mmap, {{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC}});
}

void NativeFunction::note_new_code(Tracee tracee) {
    for (serve::MemoryMap map(tracee.tid()); const auto mapping = map.next();) {
        const abi::Place start = serve::identify_code(channel_, *mapping).start;
        for (const abi::CodeMark& mark : serve::marks_of(channel_, start.module)) {
            const std::uint64_t address = mapping->start - start.offset + mark.offset;
            const bool is_start = mark.kind == abi::CodeMark::Kind::function;
            if (mapping->contains(address) && (!is_start || caller_ == 0))
                plant(tracee, address, is_start ? Purpose::function : Purpose::until);
        }
    }
}

void NativeFunction::plant(Tracee tracee, std::uint64_t address, Purpose purpose) {
    const std::uint8_t original = tracee.exchange_byte(address, kBreakpoint);
    if (original != kBreakpoint) {
        breakpoints_[address] = {purpose, original};
    } else if (const auto known = breakpoints_.find(address);
               known != breakpoints_.end() && known->second.purpose == Purpose::until &&
               purpose == Purpose::function) {
        known->second.purpose = purpose;
        ends_at_start_ = true;
    }
}

NativeFunction::Stop NativeFunction::on_signal(Tracee tracee, const siginfo_t& info) {
    const bool has_stepped =
        info.si_signo == SIGTRAP && info.si_code != SI_KERNEL && info.si_code > 0;
    if (has_stepped && is_mapping_ && tracee.tid() == caller_) {
        pass_input(tracee);
        return leave_start();
    }
    if (const auto step = stepping_.extract(tracee.tid())) {
        tracee.exchange_byte(step.mapped(), kBreakpoint);
        return has_stepped ? Stop::goes_on : Stop::not_ours;
    }
    // Any other signal would be taken with the registers of that call, so it is sent again.
    if (is_mapping_ && tracee.tid() == caller_) {
        held_signals_.push_back(info.si_signo);
        return Stop::steps;
    }
    if (info.si_signo != SIGSEGV || info.si_code != SI_KERNEL) return Stop::not_ours;

    const user_regs_struct registers = tracee.registers();
    const auto breakpoint = breakpoints_.find(registers.rip);
    if (breakpoint == breakpoints_.end()) return Stop::not_ours;
    // Another thread may have taken the breakpoint away; or the real instruction is at fault.
    const bool is_there = static_cast<std::uint8_t>(tracee.read_word(registers.rip)) == kBreakpoint;
    if (!is_there)
        return passed_.emplace(tracee.tid(), registers.rip).second ? Stop::goes_on : Stop::not_ours;
    return on_breakpoint(tracee, registers, breakpoint->second);
}

NativeFunction::Stop NativeFunction::on_breakpoint(Tracee tracee, const user_regs_struct& registers,
                                                   Breakpoint breakpoint) {
    const abi::FunctionSettings& settings = channel_.settings.function;
    tracee.exchange_byte(registers.rip, breakpoint.original);
    if (breakpoint.purpose != Purpose::function) {
        // A recursive call has the same return address, and a lower stack pointer.
        const bool has_ended = breakpoint.purpose == Purpose::until
                                   ? caller_ != 0
                                   : tracee.tid() == caller_ && registers.rsp > at_entry_.rsp;
        if (has_ended) return Stop::ends_run;
        stepping_[tracee.tid()] = registers.rip;
        return Stop::steps;
    }
    if (caller_ != 0) return Stop::goes_on;

    caller_ = tracee.tid();
    at_entry_ = registers;
    channel_.control.run.has_entered_function = true;
    if (!settings.has_until)
        plant(tracee, tracee.read_word(registers.rsp), Purpose::return_address);
    if (!settings.has_data()) return leave_start();
    channel_.control.run.input_touched = true;

    is_mapping_ = true;
    tracee.set_registers(Tracee::set_to_call(
        registers, tracee.find_syscall_instruction(), SYS_mmap,
        {settings.buffer_start(), abi::kFunctionInputEnd - settings.buffer_start(),
         PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
         abi::to_word(-1)}));
    return Stop::steps;
}

NativeFunction::Stop NativeFunction::leave_start() {
    if (!ends_at_start_) return Stop::goes_on;
    breakpoints_.at(at_entry_.rip).purpose = Purpose::until;
    stepping_[caller_] = at_entry_.rip;
    return Stop::steps;
}

void NativeFunction::pass_input(Tracee tracee) {
    const abi::FunctionSettings& settings = channel_.settings.function;
    const std::span<const std::uint8_t> input = serve::Server::input_of(channel_);
    const iovec from{const_cast<std::uint8_t*>(input.data()), input.size()};
    const iovec to{reinterpret_cast<void*>(settings.input_start(input.size())), input.size()};
    if (tracee.registers().rax != settings.buffer_start() ||
        process_vm_writev(tracee.tid(), &from, 1, &to, 1, 0) != std::ssize(input)) {
        channel_.refusal.assign("there is no memory for the function's input.\nRaise -m.");
        channel_.control.refused = true;
    }

    user_regs_struct registers = at_entry_;
    abi::Registers values = general_registers(registers);
    settings.pass(input.size(), values);
    set_general_registers(registers, values);
    tracee.set_registers(registers);
    is_mapping_ = false;
    for (const int signal : held_signals_) abi::sys(SYS_tkill, caller_, signal);
}

}  // namespace branchfuzz::warden
