#pragma once

#include <cstdint>
#include <optional>
#include <utility>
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
    void set_layout(const CodeLayout& layout) override;
    std::size_t finish() override;

    /// The sum of the streams that were finished since `clear_counts`.
    [[nodiscard]] EdgeCounts counts() const { return {graph_.edges(), counts_}; }
    void clear_counts();

private:
    using State = FlowGraph::State;

    /// What the stream has said so far.
    struct Stream {
        /// No earlier packet bears on the next.
        [[nodiscard]] bool is_plain() const {
            return waiting_bits == 1 && !after_overflow && !interrupted;
        }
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

    /// The step that an IP packet took when it last came in this state and layout.
    struct Transfer {
        std::uint64_t ip = 0;
        State state = FlowGraph::kNowhere;
        /// The packet's opcode, and above that the layout's number.
        std::uint32_t context = 0;
        FlowGraph::Step step;
    };
    static constexpr unsigned kTransferBits = 14;

    Transfer& transfer_slot(State state, std::uint64_t ip);
    std::size_t decode(ByteView bytes);
    std::size_t run_built_steps(ByteView bytes, std::size_t at);
    void apply(const PtPacket& packet);
    void apply_tnt(std::uint64_t bits);
    void apply_ip(const PtPacket& packet);
    std::optional<FlowGraph::Step> step_to(Location target, PtPacket::Kind kind);
    void take(FlowGraph::Move move);
    void lose_track();

    FlowGraph graph_;
    /// The last few layouts with their numbers, the current one first. A run has few, and the next
    /// run the same.
    std::vector<std::pair<CodeLayout, std::uint32_t>> layouts_{{CodeLayout{}, 0}};
    std::uint32_t layout_count_ = 0;
    std::vector<Transfer> transfers_ = std::vector<Transfer>(1U << kTransferBits);
    Stream stream_;
    /// The start of a packet that the last `feed` ended in.
    Bytes carried_;
    std::vector<std::uint32_t> touched_paths_;
    std::vector<std::uint32_t> counts_;
    std::size_t gaps_ = 0;
};

}  // namespace branchfuzz
