#include "engine/crash/verdict.h"

#include <fmt/core.h>

#include <csignal>

#include "engine/crash/culprit.h"
#include "engine/crash/instruction.h"
#include "engine/crash/memory_verdict.h"
#include "tracer/abi/function.h"

namespace branchfuzz {
namespace {

/// Linux maps nothing below this, so a field of a null pointer lies there.
constexpr std::uint64_t kNullPages = 64 << 10;

constexpr const char* kSmashed = "smashed return address";

Verdict bad_access(std::string_view adjective, const Culprit::Access& access,
                   std::uint64_t address) {
    const char* const kind = access.writes ? "write" : "read";
    return {fmt::format("{} {}", adjective, kind),
            fmt::format("a {} of {} byte{} at {:#x}", kind, access.size,
                        access.size == 1 ? "" : "s", address),
            kind};
}

/// The kernel names the address of a page fault.
Verdict judge_page_fault(const Crash& crash, const Culprit& culprit) {
    const auto address = static_cast<std::uint64_t>(crash.fault_address);
    const std::optional<Culprit::Access> failed = culprit.access_at(address);
    if (!failed) return {"wild access", fmt::format("at {:#x}", address)};
    Verdict verdict = bad_access(address < kNullPages ? "null" : "wild", *failed, address);
    if (crash.signal == SIGBUS) {
        verdict.title = "bus error";
        verdict.detail += ", which is mapped to no part of a file";
    } else if (crash.code == SEGV_ACCERR) {
        verdict.detail += ", which is protected";
    } else if (address - abi::kFunctionInputEnd < abi::kPageSize) {
        verdict.detail += ", just past the end of the input";
    }
    return verdict;
}

/// A protection fault comes with no address, so it is worked out from the registers.
Verdict judge_protection_fault(const Culprit& culprit) {
    if (const std::optional<Culprit::Access> access = culprit.refused_access()) {
        const std::uint64_t address = access->address.value_or(0);
        return bad_access(abi::is_canonical(address) ? "misaligned" : "wild", *access, address);
    }
    const Decoded& decoded = culprit.decoded();
    if (decoded.mnemonic == ZYDIS_MNEMONIC_RET)
        return {kSmashed, "a return to an impossible address", "execute"};
    if (decoded.mnemonic == ZYDIS_MNEMONIC_CALL || decoded.mnemonic == ZYDIS_MNEMONIC_JMP)
        return {"wild jump", "a branch to an impossible address", "execute"};
    const bool is_privileged = (decoded.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0;
    return {is_privileged ? "privileged instruction" : "protection fault"};
}

/// Whether a division failed for the size of its result. Nothing if that cannot be told.
std::optional<bool> has_overflowed(const Culprit& culprit) {
    const ZydisDecodedOperand& divisor = culprit.decoded().all_operands[0];
    if (divisor.type == ZYDIS_OPERAND_TYPE_REGISTER)
        return culprit.value_of(divisor.reg.value) != 0;
    const std::uint64_t least = std::uint64_t{1} << (std::max<int>(divisor.size, 1) - 1) % 64;
    const bool is_least =
        (culprit.value_of(ZYDIS_REGISTER_RAX).value_or(0) & (least * 2 - 1)) == least;
    return culprit.decoded().mnemonic == ZYDIS_MNEMONIC_IDIV && is_least ? std::nullopt
                                                                         : std::optional(false);
}

Verdict judge_arithmetic(const Culprit& culprit) {
    const ZydisMnemonic mnemonic = culprit.decoded().mnemonic;
    if (mnemonic != ZYDIS_MNEMONIC_DIV && mnemonic != ZYDIS_MNEMONIC_IDIV)
        return {"floating-point exception"};
    const std::optional<bool> overflowed = has_overflowed(culprit);
    if (!overflowed) return {"division by zero", "a division of the least integer, by 0 or by -1"};
    return *overflowed ? Verdict{"division overflow", "a quotient that does not fit"}
                       : Verdict{"division by zero"};
}

Verdict judge_fault(const Crash& crash) {
    const Culprit culprit(crash);
    switch (crash.signal) {
        case SIGFPE: return judge_arithmetic(culprit);
        case SIGILL:
            return {culprit.decoded().mnemonic == ZYDIS_MNEMONIC_UD2 ? "trap"
                                                                     : "illegal instruction"};
        case SIGTRAP: return {"breakpoint"};
        case SIGSYS: return {"bad system call"};
        default: break;
    }
    Verdict verdict = crash.code == SI_KERNEL ? judge_protection_fault(culprit)
                                              : judge_page_fault(crash, culprit);
    if (crash.stack_overflow) verdict.title = "stack overflow";
    return verdict;
}

Verdict judge_sent_signal(CodeGuide& guide, const Crash& crash, const ThreadState& thread_state) {
    if (thread_state.canary_call) return {kSmashed, "the stack protector's abort"};
    const std::string callee = thread_state.ending.stack.empty()
                                   ? ""
                                   : demangle(guide.callee_of(thread_state.ending.stack.front()));
    const bool is_news = !callee.empty() && callee != "abort" && crash.location.is_outside();
    return {crash.signal == SIGABRT ? "abort" : "raised signal",
            is_news ? "a call of " + callee : ""};
}

/// From the bytes that were in memory, which need not be those of any file.
std::string disassemble_culprit(const Crash& crash) {
    const LoadedFile* file = crash.file_at_pc();
    const std::uint32_t offset = file != nullptr ? file->offset_of(crash.pc) : 0;
    const Bytes code(crash.instruction.begin(), crash.instruction.end());
    return disassemble(CodeImage::of_parts("", 0, {{offset, code}}, {}), offset);
}

Verdict judge(CodeGuide& guide, const Crash& crash, const ThreadState& thread_state) {
    const auto pc = static_cast<std::uint64_t>(crash.pc);
    const bool returned =
        thread_state.wild_return || thread_state.last_branch.kind == BranchKind::ret;
    if (crash.wild_pc && returned)
        return {kSmashed, fmt::format("a return to {:#x}", pc), "execute"};
    if (crash.wild_pc) return {"wild jump", fmt::format("a branch to {:#x}", pc), "execute"};
    Verdict verdict =
        crash.is_fault ? judge_fault(crash) : judge_sent_signal(guide, crash, thread_state);
    if (thread_state.wild_return && verdict.title != kSmashed) {
        verdict.detail = "a return into the wrong code, which ended in: " + verdict.title;
        verdict.title = kSmashed;
    }
    return verdict;
}

}  // namespace

Verdict judge_ending(const Crash& crash, const std::string& site) {
    if (crash.signal == kMemoryErrorSignal) {
        Verdict verdict = judge_memory_error(crash.memory);
        if (crash.memory.callee.empty()) verdict.instruction = disassemble_culprit(crash);
        return verdict;
    }
    if (crash.signal == kExitSignal) return {"crash status", "the program exited with " + site};
    return {"panic", "the program panicked" + (site.empty() ? "" : " at " + site)};
}

Verdict judge_crash(CodeGuide& guide, const Crash& crash, const ThreadState& thread_state) {
    Verdict verdict = judge(guide, crash, thread_state);
    if (const Location exit = thread_state.last_branch.from; crash.wild_pc && !exit.is_outside()) {
        verdict.instruction = disassemble(guide.image_of(exit), exit.offset);
    } else if (crash.is_fault && !crash.wild_pc && crash.signal != SIGTRAP) {
        verdict.instruction = disassemble_culprit(crash);
    }
    return verdict;
}

}  // namespace branchfuzz
