#include "tracer/sources/packet_reader.h"

#include <algorithm>
#include <utility>

namespace branchfuzz {

using abi::Sideband;
using abi::TraceRing;

void PacketReader::discard() {
    decoder_.restart();
    ring_.aux_tail = ring_.aux_head.load();
    ring_.sideband_tail = ring_.sideband_head.load();
}

void PacketReader::drain() {
    const bool writer_waits = ring_.writer_waits.exchange(false);
    // In this order, every record that belongs before `head` has been published.
    const std::uint64_t head = ring_.aux_head.load(std::memory_order_acquire);
    const std::uint64_t first = ring_.sideband_tail.load(std::memory_order_relaxed);
    const std::uint64_t count = std::min(
        ring_.sideband_head.load(std::memory_order_acquire) - first, TraceRing::kSidebandSize);
    for (std::uint64_t i = 0; i < count; ++i) {
        const Sideband record = ring_.sideband[(first + i) % TraceRing::kSidebandSize];
        read_packets_until(record.position);
        take(record);
    }
    ring_.sideband_tail.store(first + count, std::memory_order_release);
    read_packets_until(head);
    if (writer_waits) abi::ring(ring_.drained);
}

EdgeCounts PacketReader::end_run(Outcome& outcome) {
    drain();
    // A killed thread takes with it the branches that it had not turned into packets yet.
    if (outcome.was_killed()) outcome.trace_whole = false;
    return decoder_.end_run(outcome);
}

void PacketReader::read_packets_until(std::uint64_t position) {
    const std::uint64_t tail = ring_.aux_tail.load(std::memory_order_relaxed);
    if (position <= tail) return;
    const std::uint64_t size = std::min(position - tail, TraceRing::kAuxSize);
    const std::uint64_t offset = tail % TraceRing::kAuxSize;
    const std::uint64_t before_wrap = std::min(size, TraceRing::kAuxSize - offset);
    if (std::exchange(layout_changed_, false)) decoder_.set_layout(layout_);
    decoder_.feed(ByteView(ring_.aux).subspan(offset, before_wrap));
    decoder_.feed(ByteView(ring_.aux).first(size - before_wrap));
    ring_.aux_tail.store(position, std::memory_order_release);
}

void PacketReader::take(const Sideband& record) {
    switch (record.kind) {
        case Sideband::Kind::new_layout:
            layout_.clear();
            layout_changed_ = true;
            break;
        case Sideband::Kind::code:
            layout_.add(RuntimeAddress{record.start}, record.end - record.start,
                        modules_.locate(record.place));
            break;
        case Sideband::Kind::thread: decoder_.insert({Event::Kind::thread, {}, record.id}); break;
        case Sideband::Kind::signal: decoder_.insert({Event::Kind::signal, {}, record.id}); break;
        default: decoder_.insert({Event::Kind::gap}); break;
    }
}

}  // namespace branchfuzz
