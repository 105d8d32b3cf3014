#include "tracer/runtime/translate/probes/counters.h"

#include <bit>

#include "tracer/runtime/translate/live_flags.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {

std::uint32_t edge_slot(abi::Channel& channel, abi::Place from, abi::Place to) {
    abi::EdgeSlots& table = channel.edges;
    const std::uint64_t hash = ((std::bit_cast<std::uint64_t>(from) * 0x9e3779b97f4a7c15) ^
                                std::bit_cast<std::uint64_t>(to)) *
                               0xff51afd7ed558ccd;
    std::atomic<std::uint32_t>& bucket = table.buckets[(hash >> 40) % abi::EdgeSlots::kBuckets];

    std::uint32_t claimed = 0;
    for (std::uint32_t head = bucket;;) {
        for (std::uint32_t slot = head; slot != 0; slot = table.slots[slot].next_in_bucket) {
            const abi::EdgeSlot& edge = table.slots[slot];
            if (edge.from == from && edge.to == to) return slot;
        }
        if (claimed == 0) claimed = ++table.claimed;
        if (claimed >= abi::EdgeSlots::kCapacity) {
            serve::refuse(channel, {"the program has more than 4 million edges.\n"
                                    "Cover less of it with --module."});
        }
        table.slots[claimed] = {from, to, head};
        if (bucket.compare_exchange_strong(head, claimed)) return claimed;
    }
}

// Even where the flags are live the count is one instruction, so that it stays exact when threads
// share the target's core.
void emit_count(CodeCache& cache, abi::Place from, const Region& region, Address pc) {
    Assembler& out = cache.hot();
    const std::uint32_t slot = edge_slot(cache.channel(), from, region.place_of(pc));
    const Mem count = Mem::absolute(&cache.channel().edges.counters[slot]);
    if (may_change_flags(region, pc)) {
        out.increment_dword(count);
        return;
    }
    out.store(Mem::context(CONTEXT_SPILL_EXTRA), Reg::rax);
    out.flags_to_ax();
    out.increment_dword(count);
    out.flags_from_ax();
    out.load(Reg::rax, Mem::context(CONTEXT_SPILL_EXTRA));
}

void count_edge(abi::Channel& channel, abi::Place from, abi::Place to) {
    std::atomic_ref(channel.edges.counters[edge_slot(channel, from, to)])
        .fetch_add(1, std::memory_order_relaxed);
}

}  // namespace branchfuzz::runtime
