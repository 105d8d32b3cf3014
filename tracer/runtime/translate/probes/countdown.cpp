#include "tracer/runtime/translate/probes/countdown.h"

namespace branchfuzz::runtime {
namespace {

Mem field_of(Countdown countdown) {
    return Mem::context(countdown == Countdown::loops ? CONTEXT_LOOPS_LEFT
                                                      : CONTEXT_DECISIONS_LEFT);
}

/// Changes no flag, and leaves the result in rcx.
void emit_decrement_in_rcx(Assembler& out, Countdown countdown) {
    out.load(Reg::rcx, field_of(countdown), Width::dword);
    out.lea(Reg::rcx, Mem::at(Reg::rcx, -1), Width::dword);
    out.store(field_of(countdown), Reg::rcx, Width::dword);
}

}  // namespace

void emit_charge(CodeCache& cache, Linker& linker, const Spot& spot, Address pc,
                 Countdown countdown, std::optional<Countdown> skipped) {
    Assembler& out = cache.hot();
    Assembler& cold = cache.cold();
    const Mem spill = Mem::context(CONTEXT_SPILL_RCX);
    if (spot.reader.may_change_flags(pc)) {
        out.decrement_dword(field_of(countdown));
        out.jump_if(Assembler::kIfZero).aim(cold.here());
        if (skipped) cold.decrement_dword(field_of(*skipped));
    } else {
        out.store(spill, Reg::rcx);
        emit_decrement_in_rcx(out, countdown);
        out.jump_if_rcx_zero().aim(cold.here());
        out.load(Reg::rcx, spill);
        if (skipped) emit_decrement_in_rcx(cold, *skipped);
        cold.load(Reg::rcx, spill);
    }
    linker.emit_exit(cold, {.kind = Exit::Kind::countdown, .unlogged = spot.unlogged, .pc = pc});
}

}  // namespace branchfuzz::runtime
