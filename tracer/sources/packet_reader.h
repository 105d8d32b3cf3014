#pragma once

#include "tracer/abi/trace_ring.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/run_decoder.h"
#include "tracer/sources/trace_reader.h"

namespace branchfuzz {

/// `soft-pt`: reads the translator's AUX ring and its sideband.
class PacketReader final : public TraceReader {
public:
    PacketReader(abi::TraceRing& ring, ChannelModules& channel_modules, const ModuleSet& modules)
        : ring_(ring), modules_(channel_modules), decoder_(modules, perf::TraceFormat::pt) {}

    void discard() override;
    void drain() override;
    void end_start_up() override { drain(); }
    void begin_run(TraceSink& sink) override { decoder_.begin_run(sink); }
    EdgeCounts end_run(Outcome& outcome) override;
    void clear() override { decoder_.clear(); }
    bool replay_last_run(TraceSink& sink, const Outcome& outcome) override {
        return decoder_.replay_last_run(sink, outcome);
    }

private:
    void read_packets_until(std::uint64_t position);
    void take(const abi::Sideband& record);

    abi::TraceRing& ring_;
    ChannelModules& modules_;
    RunDecoder decoder_;
    CodeLayout layout_;
    bool layout_changed_ = false;
};

}  // namespace branchfuzz
