#include "tracer/process/warden/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>

#include <cstdlib>

#include <tuple>

#include "tracer/serve/memory_map.h"

namespace branchfuzz::warden {

using abi::sys;

namespace {

using Saved = user_regs_struct;

constexpr std::array kGeneralRegisters{&Saved::rax, &Saved::rcx, &Saved::rdx, &Saved::rbx,
                                       &Saved::rsp, &Saved::rbp, &Saved::rsi, &Saved::rdi,
                                       &Saved::r8,  &Saved::r9,  &Saved::r10, &Saved::r11,
                                       &Saved::r12, &Saved::r13, &Saved::r14, &Saved::r15};

}  // namespace

void Tracee::follow_everything() const {
    sys(SYS_ptrace, PTRACE_SETOPTIONS, tid_, 0,
        PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
            PTRACE_O_TRACEEXIT | PTRACE_O_TRACESECCOMP | PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD);
}

void Tracee::resume(int signal) const {
    sys(SYS_ptrace, PTRACE_CONT, tid_, 0, signal);
}

void Tracee::step(int signal) const {
    sys(SYS_ptrace, PTRACE_SINGLESTEP, tid_, 0, signal);
}

void Tracee::resume_until_call(int signal) const {
    sys(SYS_ptrace, PTRACE_SYSCALL, tid_, 0, signal);
}

user_regs_struct Tracee::registers() const {
    user_regs_struct registers{};
    sys(SYS_ptrace, PTRACE_GETREGS, tid_, 0, &registers);
    return registers;
}

void Tracee::set_registers(const user_regs_struct& registers) const {
    sys(SYS_ptrace, PTRACE_SETREGS, tid_, 0, &registers);
}

std::optional<siginfo_t> Tracee::signal_details() const {
    siginfo_t info{};
    if (sys(SYS_ptrace, PTRACE_GETSIGINFO, tid_, 0, &info) != 0) return std::nullopt;
    return info;
}

std::uint64_t Tracee::blocked_signals() const {
    std::uint64_t mask = 0;
    sys(SYS_ptrace, PTRACE_GETSIGMASK, tid_, sizeof mask, &mask);
    return mask;
}

std::uint64_t Tracee::event_message() const {
    std::uint64_t message = 0;
    sys(SYS_ptrace, PTRACE_GETEVENTMSG, tid_, 0, &message);
    return message;
}

std::uint64_t Tracee::signal_set(std::string_view name) const {
    std::array<char, 8192> text{};
    sys(SYS_read, serve::open_proc(tid_, "status").fd(), text.data(), text.size() - 1);
    // The last match, since the first line is the thread's name, which the target chooses.
    const std::size_t at = std::string_view(text.data()).rfind(name);
    return at == std::string_view::npos ? 0
                                        : std::strtoull(&text[at + name.size() + 1], nullptr, 16);
}

std::uint64_t Tracee::auxiliary_value(std::uint64_t type) const {
    const serve::File vector = serve::open_proc(tid_, "auxv");
    Elf64_auxv_t entry{};
    for (std::uint64_t at = 0; vector.read_at(at, entry); at += sizeof entry) {
        if (entry.a_type == type) return entry.a_un.a_val;
    }
    return 0;
}

std::uint64_t Tracee::read_word(std::uint64_t address) const {
    std::uint64_t word = 0;
    sys(SYS_ptrace, PTRACE_PEEKDATA, tid_, address, &word);
    return word;
}

void Tracee::write_word(std::uint64_t address, std::uint64_t value) const {
    sys(SYS_ptrace, PTRACE_POKEDATA, tid_, address, value);
}

std::uint8_t Tracee::exchange_byte(std::uint64_t address, std::uint8_t value) const {
    // A whole word from the byte itself could pass the end of its mapping.
    const unsigned shift = address % 8 * 8;
    const std::uint64_t word = read_word(address & ~7UL);
    write_word(address & ~7UL, (word & ~(0xffUL << shift)) | std::uint64_t{value} << shift);
    return word >> shift;
}

std::uint64_t Tracee::find_syscall_instruction() const {
    constexpr std::uint16_t kSyscall = 0x050f;
    const std::uint64_t vdso = auxiliary_value(AT_SYSINFO_EHDR);
    for (std::uint64_t at = vdso; vdso != 0 && at < vdso + (2 * abi::kPageSize); ++at) {
        if (static_cast<std::uint16_t>(read_word(at)) == kSyscall) return at;
    }
    return 0;
}

user_regs_struct Tracee::set_to_call(user_regs_struct registers, std::uint64_t instruction,
                                     long number, const std::array<std::uint64_t, 6>& args) {
    user_regs_struct& r = registers;
    r.rip = instruction;
    r.rax = number;
    std::tie(r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9) = std::tuple_cat(args);
    return registers;
}

abi::Registers general_registers(const user_regs_struct& registers) {
    abi::Registers values;
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = registers.*kGeneralRegisters[i];
    return values;
}

void set_general_registers(user_regs_struct& registers, const abi::Registers& values) {
    for (std::size_t i = 0; i < values.size(); ++i) registers.*kGeneralRegisters[i] = values[i];
}

}  // namespace branchfuzz::warden
