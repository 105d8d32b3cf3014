#include "tracer/runtime/translate/block_builder.h"

#include <cstring>

namespace branchfuzz::runtime {

using Kind = Instruction::Kind;

BlockBuilder::BlockBuilder(CodeCache& cache, const ProbeList& probes, Linker& linker,
                           Region& region)
    : cache_(cache),
      probes_(probes),
      linker_(linker),
      region_(region),
      out_(cache.hot()),
      spot_{region} {}

void BlockBuilder::build(Block& block) {
    HostCode start = out_.here();
    const std::span<const Instruction> instructions = decode(block.pc);
    if (region_.changeable) emit_change_check(instructions);
    for (const Instruction& instruction : instructions) emit(instruction);

    const Instruction& last = instructions.back();
    if (last.falls_through() || last.kind == Kind::trap) {
        cache_.mark(last.next(), spot_.unlogged);
        emit_jump(last.next());
    }
    for (const SideExit& exit : std::span(side_exits_.data(), side_exit_count_))
        emit_side_exit(exit);
    block.size = static_cast<std::uint32_t>(last.next() - block.pc);
    linker_.publish(block, start);
}

std::span<const Instruction> BlockBuilder::decode(Address pc) {
    std::size_t count = 0;
    std::size_t decisions = 0;
    while (count < kMostInstructions && decisions < kMostDecisions) {
        Instruction& instruction = instructions_[count++] =
            decode_instruction(pc, region_.source_of(pc), region_.changeable);
        if (instruction.kind == Kind::spin && !probes_.has(Countdown::decisions))
            instruction.kind = Kind::plain;
        pc = instruction.next();
        if (!instruction.falls_through() || !region_.key.range.contains(pc)) break;
        // The store may have rewritten the very next instruction.
        if (instruction.writes_memory) break;
        if (!instruction.is_decision()) continue;
        ++decisions;
        const Block* next = region_.blocks.find(pc);
        if (next != nullptr && next->code != nullptr) break;
    }
    return {instructions_.data(), count};
}

/// Compares the guest's bytes with those that were translated, four at a time.
void BlockBuilder::emit_change_check(std::span<const Instruction> instructions) {
    std::array<std::uint8_t, kMostInstructions * Instruction::kLongest> bytes{};
    std::size_t size = 0;
    for (const Instruction& instruction : instructions) {
        std::memcpy(&bytes[size], instruction.bytes.data(), instruction.length);
        size += instruction.length;
    }

    const Address pc = instructions.front().address;
    Assembler& cold = cache_.cold();
    HostCode changed = cold.here();
    Linker::emit_restore(cold);
    linker_.emit_exit(cold, {.kind = Exit::Kind::changed, .pc = pc});

    linker_.emit_spill();
    out_.move(Reg::r11, pc);
    const std::size_t step = size >= 4 ? 4 : 1;
    for (std::size_t at = 0; at < size; at += step) {
        const std::size_t offset = std::min(at, size - step);
        std::uint32_t expected = 0;
        std::memcpy(&expected, &bytes[offset], step);
        out_.load(Reg::rcx, Mem::at(Reg::r11, static_cast<std::int64_t>(offset)),
                  step == 4 ? Width::dword : Width::byte);
        out_.lea(Reg::rcx, Mem::at(Reg::rcx, static_cast<std::int32_t>(-expected)), Width::dword);
        out_.jump_unless_rcx_zero().aim(changed);
    }
    Linker::emit_restore(out_);
}

void BlockBuilder::emit(const Instruction& instruction) {
    spot_.origin = &cache_.mark(instruction.address, spot_.unlogged);
    for (Probe* probe : probes_) probe->emit_before(spot_, instruction);
    switch (instruction.kind) {
        case Kind::plain:
        case Kind::trap:
            spot_.origin->spilled = relocate(out_, instruction);
            if (instruction.loads_stack_pointer) emit_handler_check(instruction.next());
            break;
        case Kind::conditional:
        case Kind::counted_loop: emit_decision(instruction); break;
        case Kind::call: emit_push_return(instruction); [[fallthrough]];
        case Kind::jump: emit_jump(instruction.target); break;
        case Kind::indirect_jump:
        case Kind::indirect_call:
        case Kind::ret:
            spot_.origin->spilled = Reg::r11;
            emit_indirect(instruction);
            break;
        case Kind::transaction:
            // Aborts at once, as a transaction always may, with no hint to retry.
            out_.move(Reg::rax, 0);
            for (Probe* probe : probes_) probe->emit_emulated(spot_, instruction);
            emit_jump(instruction.target);
            break;
        case Kind::invalid: out_.undefined_instruction(); break;
        case Kind::syscall:
        case Kind::legacy_syscall:
        case Kind::spin:
        case Kind::read_time:
        case Kind::read_time_id:
        case Kind::read_random:
        case Kind::cut_off:
        case Kind::unsupported: emit_to_runtime(instruction); break;
    }
}

/// A jump or a throw out of a crash handler makes no system call that would tell of it.
void BlockBuilder::emit_handler_check(Address next) {
    Assembler& cold = cache_.cold();
    out_.store(Mem::context(CONTEXT_SPILL_RCX), Reg::rcx);
    out_.load(Reg::rcx, Mem::context(CONTEXT_IN_CRASH_HANDLER), Width::dword);
    out_.jump_unless_rcx_zero().aim(cold.here());
    out_.load(Reg::rcx, Mem::context(CONTEXT_SPILL_RCX));
    cold.load(Reg::rcx, Mem::context(CONTEXT_SPILL_RCX));
    linker_.emit_exit(cold, {.kind = Exit::Kind::new_stack,
                             .unlogged = spot_.unlogged,
                             .pc = next,
                             .resume_at = out_.here()});
}

void BlockBuilder::emit_decision(const Instruction& branch) {
    const JumpField jump = branch.kind == Kind::conditional
                               ? out_.jump_if(branch.condition)
                               : out_.jump_as(branch.code().first(branch.length - 1));
    const bool is_watched = std::ranges::any_of(
        probes_, [&](const Probe* probe) { return probe->watches_taken(region_, branch); });
    if (is_watched || !region_.key.range.contains(branch.target)) {
        side_exits_[side_exit_count_++] = {&branch, jump, spot_.unlogged};
    } else {
        linker_.link(jump, linker_.block_at(region_, branch.target));
    }
    for (Probe* probe : probes_) probe->emit_way(spot_, {branch, false});
}

void BlockBuilder::emit_side_exit(const SideExit& exit) {
    exit.jump.aim(out_.here());
    spot_.unlogged = exit.unlogged;
    for (Probe* probe : probes_) probe->emit_way(spot_, {*exit.branch, true});
    emit_goto(exit.branch->target);
}

void BlockBuilder::emit_indirect(const Instruction& branch) {
    const std::uint32_t start = cache_.offset_here();
    linker_.emit_spill();
    emit_load_target(branch);
    if (branch.kind == Kind::indirect_call) emit_push_return(branch);
    if (branch.extra_pop != 0) out_.lea(Reg::rsp, Mem::at(Reg::rsp, branch.extra_pop));
    if (region_.covered()) out_.store_dword(Mem::context(CONTEXT_LAST_TRANSFER), start);
    for (Probe* probe : probes_) probe->emit_indirect(spot_, branch);
    const bool is_edge = region_.covered() && probes_.needs_sites() && branch.kind != Kind::ret;
    linker_.emit_lookup(is_edge ? &linker_.site_at(region_, branch.address) : nullptr);
}

void BlockBuilder::emit_load_target(const Instruction& branch) {
    if (branch.kind == Kind::ret) {
        out_.pop(Reg::r11);
        return;
    }
    if (branch.reg != Reg::none) {
        out_.move(Reg::r11, branch.reg);
        return;
    }
    Mem pointer = branch.memory;
    if (branch.rip_modrm != 0) {
        pointer.displacement = static_cast<std::int64_t>(branch.target);
        if (!out_.is_near(branch.target) && !fits_int32(pointer.displacement)) {
            out_.move(Reg::r11, branch.target);
            pointer.base = Reg::r11;
            pointer.displacement = 0;
        }
    }
    out_.load(Reg::r11, pointer);
}

/// One push from a literal: it faults as the call would, and the return reads one whole store.
void BlockBuilder::emit_push_return(const Instruction& call) {
    out_.push(Mem::absolute(cache_.cold().here()));
    cache_.cold().literal(call.next());
    for (Probe* probe : probes_) probe->emit_call(spot_, call);
}

void BlockBuilder::emit_to_runtime(const Instruction& instruction) {
    for (Probe* probe : probes_) probe->emit_emulated(spot_, instruction);
    linker_.emit_exit(out_, {.kind = Exit::Kind::instruction,
                             .instruction = instruction.kind,
                             .length = instruction.length,
                             .reg = instruction.reg,
                             .width = instruction.width,
                             .pc = instruction.address});
}

void BlockBuilder::emit_jump(Address target) {
    for (Probe* probe : probes_) probe->emit_jump(spot_, target);
    emit_goto(target);
}

void BlockBuilder::emit_goto(Address target) {
    if (region_.key.range.contains(target)) {
        linker_.link(out_.jump(), linker_.block_at(region_, target));
        return;
    }
    linker_.emit_spill();
    out_.move(Reg::r11, target);
    linker_.emit_lookup(nullptr);
}

}  // namespace branchfuzz::runtime
