#include "tests/hardware/stepped_task.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <csignal>

namespace branchfuzz::testing {
namespace {

constexpr std::uint8_t kBreakpoint = 0xcc;

/// `condition` is the low half of a conditional jump's opcode.
bool holds(unsigned condition, std::uint64_t flags) {
    const auto flag = [&](unsigned bit) { return (flags >> bit & 1) != 0; };
    const bool carry = flag(0);
    const bool zero = flag(6);
    const bool less = flag(7) != flag(11);
    const std::array tests{flag(11), carry,   zero, carry || zero,
                           flag(7),  flag(2), less, less || zero};
    return tests.at(condition >> 1) != ((condition & 1) != 0);
}

/// With the rights of the process itself.
bool transfer_word(decltype(&process_vm_readv) call, pid_t tid, std::uint64_t address,
                   std::uint64_t& word) {
    const iovec own{&word, sizeof word};
    const iovec other{reinterpret_cast<void*>(address), sizeof word};
    return call(tid, &own, 1, &other, 1, 0) == sizeof word;
}

}  // namespace

void SteppedTask::open_memory() {
    memory_ = Descriptor(open(fmt::format("/proc/{}/mem", tid_).c_str(), O_RDWR | O_CLOEXEC));
}

void SteppedTask::read_registers() {
    ptrace(PTRACE_GETREGS, tid_, nullptr, &registers);
}

std::uint64_t SteppedTask::word_at(std::uint64_t address) const {
    std::uint64_t word = 0;
    transfer_word(process_vm_readv, tid_, address, word);
    return word;
}

void SteppedTask::write_code(std::uint64_t address, std::span<const std::uint8_t> code) const {
    std::ignore = pwrite(memory_.get(), code.data(), code.size(), static_cast<off_t>(address));
}

void SteppedTask::resume(int signal) const {
    ptrace(PTRACE_SETREGS, tid_, nullptr, &registers);
    ptrace(PTRACE_CONT, tid_, nullptr, static_cast<long>(signal));
}

std::span<const std::uint8_t> SteppedTask::read_code() {
    const ssize_t size =
        pread(memory_.get(), code_.data(), code_.size(), static_cast<off_t>(registers.rip));
    return std::span(code_).first(std::max<ssize_t>(size, 0));
}

SteppedTask::Instruction SteppedTask::decode(std::span<const std::uint8_t> code,
                                             std::uint64_t address) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction found;
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&decoder, nullptr, code.data(), code.size(), &found)))
        return {};
    const bool is_direct = found.raw.imm[0].is_relative != 0;
    Instruction result{.length = found.length,
                       .target = address + found.length + found.raw.imm[0].value.s};
    switch (found.meta.category) {
        case ZYDIS_CATEGORY_COND_BR:
            result.kind = BranchKind::taken;
            if (found.opcode >> 4 == 7 || found.opcode >> 4 == 8)
                result.condition = found.opcode & 15;
            break;
        case ZYDIS_CATEGORY_UNCOND_BR:
            result.kind = is_direct ? BranchKind::jump : BranchKind::indirect_jump;
            break;
        case ZYDIS_CATEGORY_CALL:
            result.kind = is_direct ? BranchKind::call : BranchKind::indirect_call;
            break;
        case ZYDIS_CATEGORY_RET: result.kind = BranchKind::ret; break;
        case ZYDIS_CATEGORY_SYSCALL:
        case ZYDIS_CATEGORY_INTERRUPT: result.traps = true; break;
        default: break;
    }
    return result;
}

std::optional<SteppedTask::Taken> SteppedTask::take_simple_branch() {
    const std::uint64_t from = registers.rip;
    const Instruction branch = decode(read_code(), from);
    std::uint64_t next = from + branch.length;
    Taken taken{branch.kind.value_or(BranchKind::taken), from, branch.target, branch.length};
    if (branch.condition) {
        if (!holds(*branch.condition, registers.eflags))
            taken = {BranchKind::not_taken, from, next, branch.length};
    } else if (branch.kind == BranchKind::call) {
        if (!transfer_word(process_vm_writev, tid_, registers.rsp - sizeof next, next)) return {};
        registers.rsp -= sizeof next;
    } else if (branch.kind == BranchKind::ret && branch.length == 1) {
        if (!transfer_word(process_vm_readv, tid_, registers.rsp, taken.to) || taken.to >> 47 != 0)
            return {};
        registers.rsp += sizeof next;
    } else if (branch.kind != BranchKind::jump) {
        return {};
    }
    registers.rip = taken.to;
    return taken;
}

void SteppedTask::start_moving(bool may_plant) {
    const std::span<const std::uint8_t> code = read_code();
    stepped_at_ = registers.rip;
    stepped_ = decode(code, stepped_at_);
    std::size_t straight = 0;
    Instruction last = stepped_;
    while (may_plant && last.length != 0 && !last.kind && !last.traps &&
           straight + last.length < code.size()) {
        straight += last.length;
        last = decode(code.subspan(straight), stepped_at_ + straight);
    }
    if (straight != 0 && !last.traps) plant(stepped_at_ + straight, 1);
    ptrace(PTRACE_SETREGS, tid_, nullptr, &registers);
    ptrace(straight != 0 || last.traps ? PTRACE_CONT : PTRACE_SINGLESTEP, tid_, nullptr, nullptr);
}

void SteppedTask::start_running_to(std::span<const std::pair<std::uint64_t, std::uint64_t>> code) {
    for (const auto& [start, end] : code) plant(start, end - start);
    resume();
}

void SteppedTask::plant(std::uint64_t start, std::size_t size) {
    Bytes& original = planted_[start] = Bytes(size);
    std::ignore = pread(memory_.get(), original.data(), size, static_cast<off_t>(start));
    write_code(start, Bytes(size, kBreakpoint));
}

std::pair<SteppedTask::Taken, std::uint64_t> SteppedTask::count_down() {
    // DEC of a 64-bit register, and JNS back to that.
    const std::span<const std::uint8_t> code = read_code();
    if (code.size() < 5 || (code[0] & 0xfe) != 0x48 || code[1] != 0xff ||
        (code[2] & 0xf8) != 0xc8 || code[3] != 0x79 || code[4] != 0xfb)
        return {};
    user_regs_struct& all = registers;
    const std::array by_number{&all.rax, &all.rcx, &all.rdx, &all.rbx, &all.rsp, &all.rbp,
                               &all.rsi, &all.rdi, &all.r8,  &all.r9,  &all.r10, &all.r11,
                               &all.r12, &all.r13, &all.r14, &all.r15};
    auto& counter = *by_number.at((code[0] & 1) << 3 | (code[2] & 7));
    return {{BranchKind::taken, all.rip + 3, all.rip, 2},
            counter >> 63 == 0 ? std::exchange(counter, 0) : 0};
}

SteppedTask::Move SteppedTask::end_move(const siginfo_t& stop) {
    bool has_arrived = false;
    for (const auto& [start, original] : std::exchange(planted_, {})) {
        write_code(start, original);
        has_arrived = has_arrived || (stop.si_signo == SIGTRAP && stop.si_code == SI_KERNEL &&
                                      registers.rip - 1 - start < original.size());
    }
    if (has_arrived) {
        --registers.rip;
        return {true};
    }
    if (stop.si_signo != SIGTRAP || stop.si_code != TRAP_TRACE) return {false};
    if (!stepped_.kind) return {true};
    const bool falls_through =
        stepped_.kind == BranchKind::taken && registers.rip != stepped_.target;
    return {true, Taken{falls_through ? BranchKind::not_taken : *stepped_.kind, stepped_at_,
                        registers.rip, stepped_.length}};
}

}  // namespace branchfuzz::testing
