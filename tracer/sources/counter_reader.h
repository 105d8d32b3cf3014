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

    void discard() override;
    void drain() override { long_counts_.sample(counters()); }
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
    LongCounts long_start_up_;
    LongCounts long_counts_;
};

}  // namespace branchfuzz
