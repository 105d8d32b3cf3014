#include "tracer/runtime/translate/translator.h"

#include "tracer/runtime/translate/block_builder.h"

namespace branchfuzz::runtime {
namespace {

bool has_pad(const Block& block, const Site* site) {
    bool found = false;
    for (const Block::PadUse& pad : block.pads) found = found || pad.owner == site;
    return found;
}

}  // namespace

Translator::Translator(CodeCache& cache, WarmUpNotes& notes)
    : cache_(cache), notes_(notes), regions_(cache), linker_(cache), probes_(cache, linker_) {}

Translator::Entry Translator::enter(Address pc, const Arrival& arrival) {
    Region* region = regions_.find(pc);
    if (region == nullptr) {
        leave_coverage(arrival);
        return {};
    }
    if (arrival.needs_pad) note_arrival(region->place_of(pc), arrival.site);
    if (prepare(*region, pc, arrival) && noting_) notes_.add(*region, pc, arrival);
    return {region->blocks.find(pc)->code, region->covered()};
}

void Translator::leave_coverage(const Arrival& arrival) {
    if (arrival.needs_pad) note_arrival({}, arrival.site);
}

void Translator::count_arrival(Address pc) {
    const Region* region = probes_.counts_arrivals() ? regions_.find(pc) : nullptr;
    if (region != nullptr) note_arrival(region->place_of(pc), nullptr);
}

bool Translator::prepare(Region& region, Address pc, const Arrival& arrival) {
    Block& block = linker_.block_at(region, pc);
    const bool needs_block = block.code == nullptr || arrival.changed;
    const bool needs_pad = arrival.needs_pad && !has_pad(block, arrival.site);
    if (!needs_block && !needs_pad) return false;

    const std::int64_t start = abi::now();
    cache_.ensure_room();
    Pad pad{};
    // A new block follows its pad directly, unless another is likely to take its place.
    const bool falls_through = needs_block && !region.changeable;
    if (needs_pad) {
        pad = linker_.emit_pad(region, pc);
        for (Probe* probe : probes_) probe->emit_pad(region, pc, arrival.site);
        if (!falls_through) linker_.link(cache_.hot().jump(), block);
    }
    if (needs_block) BlockBuilder(cache_, probes_, linker_, region).build(block);
    if (needs_pad) {
        linker_.publish(pad, arrival.site);
        block.pads.add(cache_, {arrival.site, falls_through ? pad.gate : nullptr});
    }
    cache_.channel().control.run.excused += abi::now() - start;
    return true;
}

void Translator::add_hook(Address pc) {
    if (probes_.hooks().set(pc, true)) drop_blocks_at(pc);
}

void Translator::remove_hook(Address pc) {
    if (probes_.hooks().set(pc, false)) drop_blocks_at(pc);
}

void Translator::require(Countdown countdown) {
    if (probes_.has(countdown)) return;
    probes_.add(countdown);
    if (noting_) notes_.require(countdown);
    regions_.for_each([&](const Region& region) {
        region.blocks.for_each([&](Block& block) { linker_.drop(block); });
    });
}

void Translator::note_arrival(abi::Place to, const Site* site) {
    for (Probe* probe : probes_) probe->note_arrival(to, site);
}

void Translator::drop_blocks_at(Address pc) {
    regions_.for_each([&](const Region& region) {
        if (!region.key.range.contains(pc)) return;
        region.blocks.for_each([&](Block& block) {
            if (pc - block.pc < block.size) linker_.drop(block);
        });
    });
}

}  // namespace branchfuzz::runtime
