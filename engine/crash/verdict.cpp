#include "engine/crash/verdict.h"

#include <Zydis/Zydis.h>
#include <fmt/core.h>

#include <csignal>

#include "engine/crash/instruction.h"
#include "engine/crash/memory_verdict.h"
#include "tracer/abi/function.h"

namespace branchfuzz {
namespace {

/// Linux maps nothing below this, so a field of a null pointer lies there.
constexpr std::uint64_t kNullPages = 64 << 10;

constexpr const char* kSmashed = "smashed return address";

bool is_canonical(std::uint64_t address) {
    return (address + (std::uint64_t{1} << 47)) >> 48 == 0;
}

struct Access {
    /// Unknown if it depends on a segment's base or on a vector.
    std::optional<std::uint64_t> address;
    std::uint64_t size = 0;
    bool writes = false;
};

/// The instruction that a crash stopped at, with the registers that it had.
class Culprit {
public:
    explicit Culprit(const Crash& crash) : crash_(crash) {
        ZydisDecoder decoder;
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
        if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, crash.instruction.data(),
                                                 crash.instruction.size(), &decoded_,
                                                 operands_.data()))) {
            decoded_ = {};
        }
    }

    [[nodiscard]] ZydisMnemonic mnemonic() const { return decoded_.mnemonic; }
    [[nodiscard]] bool is_privileged() const {
        return (decoded_.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0;
    }

    [[nodiscard]] std::vector<Access> accesses() const {
        std::vector<Access> all;
        for (const ZydisDecodedOperand& each : std::span(operands_).first(decoded_.operand_count)) {
            if (each.type != ZYDIS_OPERAND_TYPE_MEMORY || each.mem.type == ZYDIS_MEMOP_TYPE_AGEN)
                continue;
            all.push_back({address_of(each), each.size / 8U,
                           (each.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0});
        }
        return all;
    }

    /// Whether a division failed for the size of its result. Nothing if that cannot be told.
    [[nodiscard]] std::optional<bool> division_overflowed() const {
        const ZydisDecodedOperand& divisor = operands_[0];
        if (divisor.type == ZYDIS_OPERAND_TYPE_REGISTER) return value_of(divisor.reg.value) != 0;
        const std::uint64_t least = std::uint64_t{1} << (std::max<int>(divisor.size, 1) - 1) % 64;
        const bool is_least = (crash_.registers[0] & (least * 2 - 1)) == least;
        return mnemonic() == ZYDIS_MNEMONIC_IDIV && is_least ? std::nullopt : std::optional(false);
    }

private:
    [[nodiscard]] std::optional<std::uint64_t> value_of(ZydisRegister name) const {
        constexpr ZydisMachineMode kMode = ZYDIS_MACHINE_MODE_LONG_64;
        if (name == ZYDIS_REGISTER_NONE) return 0;
        if (name == ZYDIS_REGISTER_RIP)
            return static_cast<std::uint64_t>(crash_.pc) + decoded_.length;
        const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(kMode, name);
        if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
        const bool is_high_byte = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
        return crash_.registers[whole - ZYDIS_REGISTER_RAX] >> (is_high_byte ? 8 : 0) &
               UINT64_MAX >> (64 - ZydisRegisterGetWidth(kMode, name));
    }

    [[nodiscard]] std::optional<std::uint64_t> address_of(const ZydisDecodedOperand& each) const {
        const std::optional<std::uint64_t> base = value_of(each.mem.base);
        const std::optional<std::uint64_t> index = value_of(each.mem.index);
        if (!base || !index || each.mem.segment == ZYDIS_REGISTER_FS ||
            each.mem.segment == ZYDIS_REGISTER_GS) {
            return std::nullopt;
        }
        const bool pushes = each.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                            each.mem.base == ZYDIS_REGISTER_RSP &&
                            (each.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        return *base + (*index * each.mem.scale) + each.mem.disp.value -
               (pushes ? each.size / 8 : 0);
    }

    const Crash& crash_;
    ZydisDecodedInstruction decoded_{};
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands_{};
};

Verdict bad_access(std::string_view adjective, const Access& access, std::uint64_t address) {
    const char* const kind = access.writes ? "write" : "read";
    return {fmt::format("{} {}", adjective, kind),
            fmt::format("a {} of {} byte{} at {:#x}", kind, access.size,
                        access.size == 1 ? "" : "s", address),
            kind};
}

/// The kernel names the address of a page fault.
Verdict judge_page_fault(const Crash& crash, const Culprit& culprit) {
    const auto address = static_cast<std::uint64_t>(crash.fault_address);
    const std::vector<Access> accesses = culprit.accesses();
    const auto failed = std::ranges::min_element(accesses, {}, [&](const Access& access) {
        return access.address ? address - *access.address : kNullPages;
    });
    if (failed == accesses.end()) return {"wild access", fmt::format("at {:#x}", address)};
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
    const std::vector<Access> accesses = culprit.accesses();
    for (const Access& access : accesses) {
        if (access.address && !is_canonical(*access.address))
            return bad_access("wild", access, *access.address);
    }
    if (culprit.mnemonic() == ZYDIS_MNEMONIC_RET)
        return {kSmashed, "a return to an impossible address", "execute"};
    if (culprit.mnemonic() == ZYDIS_MNEMONIC_CALL || culprit.mnemonic() == ZYDIS_MNEMONIC_JMP)
        return {"wild jump", "a branch to an impossible address", "execute"};
    for (const Access& access : accesses) {
        if (access.address && access.size >= 16 && *access.address % access.size != 0)
            return bad_access("misaligned", access, *access.address);
    }
    return {culprit.is_privileged() ? "privileged instruction" : "protection fault"};
}

Verdict judge_arithmetic(const Culprit& culprit) {
    if (culprit.mnemonic() != ZYDIS_MNEMONIC_DIV && culprit.mnemonic() != ZYDIS_MNEMONIC_IDIV)
        return {"floating-point exception"};
    const std::optional<bool> overflowed = culprit.division_overflowed();
    if (!overflowed) return {"division by zero", "a division of the least integer, by 0 or by -1"};
    return *overflowed ? Verdict{"division overflow", "a quotient that does not fit"}
                       : Verdict{"division by zero"};
}

Verdict judge_fault(const Crash& crash) {
    const Culprit culprit(crash);
    switch (crash.signal) {
        case SIGFPE: return judge_arithmetic(culprit);
        case SIGILL:
            return {culprit.mnemonic() == ZYDIS_MNEMONIC_UD2 ? "trap" : "illegal instruction"};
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

Verdict judge_ending(const Crash& crash, const std::string& label) {
    if (crash.signal == kMemoryErrorSignal) {
        Verdict verdict = judge_memory_error(crash.memory);
        if (crash.memory.callee.empty()) verdict.instruction = disassemble_culprit(crash);
        return verdict;
    }
    if (crash.signal == kExitSignal) return {"crash status", "the program exited with " + label};
    return {"panic", "the program panicked" + (label.empty() ? "" : " at " + label)};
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
