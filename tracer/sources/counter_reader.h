#pragma once

#include <cstdint>
#include <vector>

#include "tracer/abi/edge_slots.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/long_counts.h"
#include "tracer/sources/trace_reader.h"

namespace branchfuzz {

/// `soft`: the translator's counters are the bitmap, and sinks read them in place.
class CounterReader final : public TraceReader {
public:
    CounterReader(abi::EdgeSlots& slots, ChannelModules& modules)
        : slots_(slots), modules_(modules) {}

    void discard() override { clear(); }
    void drain() override { long_counts_.sample(counters()); }
    void note_earlier_snapshot() override;
    void end_start_up() override;
    void begin_run(TraceSink& sink) override;
    EdgeCounts end_run(Outcome& outcome) override;
    void clear() override;
    EdgeCounts name(std::span<const std::uint32_t> counts) override;

private:
    [[nodiscard]] std::span<std::uint32_t> counters() const {
        return std::span(slots_.counters).first(slots_.size());
    }

    abi::EdgeSlots& slots_;
    ChannelModules& modules_;
    std::vector<Edge> edges_;
    std::vector<std::uint32_t> start_up_;
    bool has_start_up_ = false;
    /// The part of the start-up that runs repeat since the snapshot has moved. It is still left out
    /// of their counts, or its edges would seem new and unstable.
    std::vector<std::uint32_t> repeated_;
    std::vector<std::uint32_t> without_repeated_;
    LongCounts long_start_up_;
    LongCounts long_counts_;
};

}  // namespace branchfuzz
