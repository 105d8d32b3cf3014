#pragma once

#include <optional>
#include <vector>

#include "tracer/abi/trace_ring.h"
#include "tracer/decode/pt_counter.h"
#include "tracer/decode/pt_history.h"
#include "tracer/sources/channel_modules.h"
#include "tracer/sources/trace_reader.h"

namespace branchfuzz {

/// `soft-pt`: reads the AUX ring and its sideband into the decoder that the sink needs.
class PacketReader final : public TraceReader {
public:
    PacketReader(abi::TraceRing& ring, ChannelModules& channel_modules, const ModuleSet& modules)
        : ring_(ring), channel_modules_(channel_modules), modules_(modules), counter_(modules) {}

    void discard() override;
    void drain() override;
    void end_start_up() override { drain(); }
    void begin_run(TraceSink& sink) override;
    EdgeCounts end_run(Outcome& outcome) override;
    void clear() override { counter_.clear_counts(); }

private:
    /// Packets, and the record that follows them if any.
    struct Piece {
        Bytes packets;
        std::optional<abi::Sideband> record;
    };

    void read_packets_until(std::uint64_t position);
    void take(ByteView packets);
    void take(const abi::Sideband& record);

    abi::TraceRing& ring_;
    ChannelModules& channel_modules_;
    const ModuleSet& modules_;
    PtCounter counter_;
    std::optional<PtHistory> history_;
    /// Null during start-up, which is kept undecoded: each sink may want it in another form.
    PtDecoder* decoder_ = nullptr;
    std::vector<Piece> start_up_;
    CodeLayout layout_;
    bool layout_changed_ = false;
    std::size_t gaps_ = 0;
};

}  // namespace branchfuzz
