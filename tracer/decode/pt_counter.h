#pragma once

#include <cstdint>
#include <vector>

#include "tracer/decode/flow_graph.h"
#include "tracer/decode/pt_decoder.h"
#include "tracer/decode/pt_packet.h"

namespace branchfuzz {

/// The fast decoder, for coverage. It counts the steps of a FlowGraph as packets go by, and expands
/// each step that was taken into its edges once, at the end of the run.
class PtCounter final : public PtDecoder {
public:
    explicit PtCounter(const ModuleSet& modules) : graph_(modules) {}

    void feed(ByteView bytes) override;
    void insert(const Event& event) override;
    void set_layout(const CodeLayout& layout) override { layout_ = layout; }
    std::size_t finish() override;

    /// The sum of the streams that were finished since `clear_counts`.
    [[nodiscard]] EdgeCounts counts() const { return {graph_.edges(), counts_}; }
    void clear_counts();

private:
    using State = FlowGraph::State;

    /// What the stream has said so far.
    struct Stream {
        State state = FlowGraph::kNowhere;
        std::uint64_t last_ip = 0;
        /// Branch bits that wait, under a stop bit, for the TIP of an indirect branch before them.
        std::uint64_t waiting_bits = 1;
        bool synchronised = false;
        bool in_psb = false;
        bool after_overflow = false;
        bool fup_is_claimed = false;
        /// A FUP has said that the next TIP is no branch's.
        bool interrupted = false;
    };

    std::size_t decode(ByteView bytes);
    std::size_t run_built_steps(ByteView bytes, std::size_t at);
    void apply(const PtPacket& packet);
    void apply_tnt(std::uint64_t bits);
    void apply_ip(const PtPacket& packet);
    void branch_to(Location target, bool disables);
    void take(FlowGraph::Move move);
    void lose_track();

    FlowGraph graph_;
    CodeLayout layout_;
    Stream stream_;
    /// The start of a packet that the last `feed` ended in.
    Bytes carried_;
    std::vector<std::uint32_t> touched_paths_;
    std::vector<std::uint32_t> counts_;
    std::size_t gaps_ = 0;
};

}  // namespace branchfuzz
