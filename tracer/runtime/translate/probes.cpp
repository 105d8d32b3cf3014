#include "tracer/runtime/translate/probes.h"

#include "tracer/encode/packet_forms.h"

#include <bit>

#include "tracer/runtime/translate/instruction.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

/// Whether the code at `pc` overwrites the flags that INC changes before anything reads them.
bool increment_is_harmless(const Region& region, Address pc) {
    constexpr int kLookAhead = 24;
    std::uint16_t at_risk = 0x8d4;  // OF, SF, ZF, AF and PF
    for (int i = 0; i < kLookAhead && !region.changeable && region.key.range.contains(pc); ++i) {
        const Instruction instruction = decode_instruction(pc, region.source_of(pc));
        if ((instruction.flags_read & at_risk) != 0) return false;
        if (instruction.kind == Instruction::Kind::plain) {
            at_risk &= ~instruction.flags_written;
            if (at_risk == 0) return true;
            pc = instruction.next();
        } else if (instruction.kind == Instruction::Kind::jump ||
                   instruction.kind == Instruction::Kind::call) {
            pc = instruction.target;
        } else {
            return false;
        }
    }
    return false;
}

}  // namespace

Probes::Probes(CodeCache& cache)
    : cache_(cache),
      logs_(cache.channel().settings.execution == abi::Execution::packets),
      logs_compares_(cache.channel().settings.log_compares),
      counts_arrivals_(counts() && cache.channel().settings.count_arrivals) {}

// Even where the flags are live the count is one instruction, so that it stays exact when threads
// share the target's core.
void Probes::emit_count(abi::Place from, const Region& region, Address pc) {
    Assembler& out = cache_.hot();
    const Mem count = Mem::absolute(&counter(from, region.place_of(pc)));
    if (increment_is_harmless(region, pc)) {
        out.increment_dword(count);
        return;
    }
    out.store(Mem::context(CONTEXT_SPILL_EXTRA), Reg::rax);
    out.flags_to_ax();
    out.increment_dword(count);
    out.flags_from_ax();
    out.load(Reg::rax, Mem::context(CONTEXT_SPILL_EXTRA));
}

void Probes::emit_log(LogRecord::Kind kind, Address pc, std::uint8_t not_taken) {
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

void Probes::emit_call_log(Address return_address) {
    if ((cache_.channel().settings.packet_forms & encode::kCompressedReturns) != 0)
        emit_log(LogRecord::Kind::call, return_address);
}

std::uint32_t& Probes::counter(abi::Place from, abi::Place to) {
    abi::EdgeSlots& table = cache_.channel().edges;
    const std::uint64_t hash = ((std::bit_cast<std::uint64_t>(from) * 0x9e3779b97f4a7c15) ^
                                std::bit_cast<std::uint64_t>(to)) *
                               0xff51afd7ed558ccd;
    std::atomic<std::uint32_t>& bucket = table.buckets[(hash >> 40) % abi::EdgeSlots::kBuckets];

    std::uint32_t claimed = 0;
    for (std::uint32_t head = bucket;;) {
        for (std::uint32_t slot = head; slot != 0; slot = table.slots[slot].next_in_bucket) {
            const abi::EdgeSlot& edge = table.slots[slot];
            if (edge.from == from && edge.to == to) return table.counters[slot];
        }
        if (claimed == 0) claimed = ++table.claimed;
        if (claimed >= abi::EdgeSlots::kCapacity) {
            serve::refuse(cache_.channel(), {"the program has more than 4 million edges.\n"
                                             "Cover less of it with --module."});
        }
        table.slots[claimed] = {from, to, head};
        if (bucket.compare_exchange_strong(head, claimed)) return table.counters[claimed];
    }
}

}  // namespace branchfuzz::runtime
