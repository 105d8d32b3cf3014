#include "tracer/runtime/translate/probes/ticks.h"

namespace branchfuzz::runtime {

void TickCounter::emit_way(Spot& /*spot*/, const Way& way) {
    if (way.taken) emit_tick_to(way.target());
}

void TickCounter::emit_jump(Spot& spot, Address target) {
    if (spot.instruction->always_branches()) emit_tick_to(target);
}

void TickCounter::emit_indirect(Spot& /*spot*/, const Instruction& /*branch*/) {
    emit_count();
    Assembler& cold = cache_.cold();
    cold.store(Mem::context(CONTEXT_PC), Reg::r11);
    Linker::emit_restore(cold);
    linker_.emit_exit(cold, {.kind = Exit::Kind::no_pad});
}

void TickCounter::emit_tick_to(Address target) {
    const Mem spill = Mem::context(CONTEXT_SPILL_RCX);
    cache_.hot().store(spill, Reg::rcx);
    emit_count();
    cache_.hot().load(Reg::rcx, spill);
    cache_.cold().load(Reg::rcx, spill);
    linker_.emit_exit(cache_.cold(), {.kind = Exit::Kind::untranslated, .pc = target});
}

/// Changes rcx, and at 0 goes to the cold code that is emitted next.
void TickCounter::emit_count() {
    Assembler& out = cache_.hot();
    out.load(Reg::rcx, Mem::context(CONTEXT_TICKS_LEFT));
    out.lea(Reg::rcx, Mem::at(Reg::rcx, -1));
    out.store(Mem::context(CONTEXT_TICKS_LEFT), Reg::rcx);
    out.jump_if_rcx_zero().aim(cache_.cold().here());
}

}  // namespace branchfuzz::runtime
