#include "tracer/runtime/translate/translator.h"

#include "tracer/runtime/translate/block_builder.h"

namespace branchfuzz::runtime {
namespace {

bool has_pad(const Block& block, const Site* site) {
    bool found = false;
    for (const Site* owner : block.pad_owners) found = found || owner == site;
    return found;
}

}  // namespace

Translator::Translator(CodeCache& cache, WarmUpNotes& notes)
    : cache_(cache), notes_(notes), regions_(cache), probes_(cache), linker_(cache, probes_) {}

Translator::Entry Translator::enter(Address pc, const Arrival& arrival) {
    Region* region = regions_.find(pc);
    if (region == nullptr) {
        leave_coverage(arrival);
        return {};
    }
    count(arrival, region->place_of(pc));
    if (arrival.needs_pad && arrival.site == nullptr) count_arrival(pc);
    if (prepare(*region, pc, arrival) && noting_) notes_.add(*region, pc, arrival);
    return {region->blocks.find(pc)->code, region->covered()};
}

void Translator::leave_coverage(const Arrival& arrival) {
    count(arrival, {});
}

void Translator::count_arrival(Address pc) {
    const Region* region = probes_.counts_arrivals() ? regions_.find(pc) : nullptr;
    if (region != nullptr && region->covered())
        std::atomic_ref(probes_.counter({}, region->place_of(pc))).fetch_add(1);
}

bool Translator::prepare(Region& region, Address pc, const Arrival& arrival) {
    Block& block = linker_.block_at(region, pc);
    const bool needs_block = block.code == nullptr || arrival.changed;
    const bool needs_pad = arrival.needs_pad && !has_pad(block, arrival.site);
    if (!needs_block && !needs_pad) return false;

    const std::int64_t start = abi::now();
    cache_.ensure_room();
    Pad pad{};
    if (needs_pad) {
        pad = linker_.emit_pad(region, pc, arrival.site);
        // A new block follows its pad directly, unless another may have to take its place.
        if (!needs_block || region.changeable) linker_.link(cache_.hot().jump(), block);
    }
    if (needs_block) BlockBuilder(cache_, probes_, linker_, region).build(block);
    if (needs_pad) {
        linker_.publish(pad, arrival.site);
        block.pad_owners.add(cache_, arrival.site);
    }
    cache_.channel().control.run.excused += abi::now() - start;
    return true;
}

void Translator::count(const Arrival& arrival, abi::Place to) {
    if (arrival.site == nullptr) return;
    const abi::Place from = arrival.site->region->place_of(arrival.site->pc);
    std::atomic_ref(probes_.counter(from, to)).fetch_add(1, std::memory_order_relaxed);
}

}  // namespace branchfuzz::runtime
