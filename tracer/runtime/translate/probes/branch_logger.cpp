#include "tracer/runtime/translate/probes/branch_logger.h"

#include <utility>

namespace branchfuzz::runtime {

using Kind = Instruction::Kind;
using Log = LogRecord::Kind;

void BranchLogger::emit_way(Spot& spot, const Way& way) {
    if (way.taken) {
        const bool stays = spot.region.key.range.contains(way.target());
        emit_event(spot, stays ? Log::taken : Log::taken_leave, way.target());
    } else if (spot.region.covered()) {
        ++spot.unlogged;
    }
}

void BranchLogger::emit_jump(Spot& spot, Address target) {
    if (!spot.region.key.range.contains(target)) {
        emit_event(spot, Log::leave, target);
    } else if (spot.unlogged != 0) {
        emit_event(spot, Log::progress, target);
    }
}

void BranchLogger::emit_indirect(Spot& spot, const Instruction& branch) {
    emit_event(spot, branch.kind == Kind::ret ? Log::ret : Log::indirect, 0);
}

void BranchLogger::emit_emulated(Spot& spot, const Instruction& instruction) {
    if (instruction.kind == Kind::transaction) {
        emit_event(spot, Log::interrupt, instruction.address);
        emit_event(spot, Log::arrive, instruction.target);
        return;
    }
    const bool enters_kernel =
        instruction.kind == Kind::syscall || instruction.kind == Kind::legacy_syscall;
    emit_event(spot, enters_kernel ? Log::syscall : Log::progress, instruction.address);
}

void BranchLogger::emit_pad(Spot& spot, Address pc, const Site* /*site*/) {
    if (spot.region.covered()) emit_record(Log::arrive, pc);
}

void BranchLogger::emit_event(Spot& spot, Log kind, Address pc) {
    if (spot.region.covered()) emit_record(kind, pc, std::exchange(spot.unlogged, 0));
}

void BranchLogger::emit_record(Log kind, Address pc, std::uint8_t not_taken) {
    Assembler& out = cache_.hot();
    const bool indirect = LogRecord::has_target(kind);
    const std::uint64_t head = LogRecord::pack(kind, pc, not_taken);
    if (!indirect) out.store(Mem::context(CONTEXT_SPILL_RCX), Reg::rcx);
    out.load(Reg::rcx, Mem::context(CONTEXT_LOG_USED), Width::dword);
    out.store_dword(Mem::context(kLogOffset + 4, Reg::rcx), head >> 32);
    if (indirect) {
        out.store(Mem::context(kLogOffset + offsetof(LogRecord, target), Reg::rcx), Reg::r11);
    } else {
        out.store_dword(Mem::context(kLogOffset, Reg::rcx), static_cast<std::uint32_t>(head));
    }
    out.lea(Reg::rcx, Mem::at(Reg::rcx, sizeof(LogRecord)), Width::dword);
    out.store(Mem::context(CONTEXT_LOG_USED), Reg::rcx, Width::dword);
    if (!indirect) out.load(Reg::rcx, Mem::context(CONTEXT_SPILL_RCX));
}

}  // namespace branchfuzz::runtime
