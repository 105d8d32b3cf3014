#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/decode/pt_packet.h"
#include "tracer/decode/step_counts.h"
#include "tracer/decode/stream_decoder.h"
#include "tracer/decode/transfer_cache.h"

namespace branchfuzz {

/// Drives a FlowGraph with the packets from one PSB to the next, and counts the steps that it
/// takes. Nothing carries over a PSB, so a walk can be repeated, and walks can be done in any
/// order.
class PtWalker {
public:
    using State = FlowGraph::State;

    struct Walk {
        /// False if it met what it cannot follow. The steps up to there have been counted.
        bool complete = false;
        /// The next PSB, or the end.
        std::size_t end = 0;
        /// The states after the PSB+ and at the end.
        State first = FlowGraph::kOff;
        State last = FlowGraph::kOff;
    };

    PtWalker(const ModuleSet& modules, EdgeTally& tally, CpuQuirks quirks)
        : quirks_(quirks), tally_(tally), graph_(modules, tally), counts_(graph_, tally) {}

    /// `piece` is as PtDecoder gives it, and has a PSB at `start`.
    Walk walk(ByteView piece, std::size_t start);
    /// Those of the last walk, with offsets into its piece.
    [[nodiscard]] const std::vector<Gap>& gaps() const { return gaps_; }
    /// If the last walk ended at the first compressed return, makes the next one follow them.
    bool learn_to_track_calls();

    /// Gives memory for speed, from here on. It does nothing the second time.
    void make_tables();

    void settle(int sign = 1) { counts_.settle(sign); }
    [[nodiscard]] const CodeLayout& layout() const { return transfers_.layout(); }
    void set_layout(const CodeLayout& layout) { transfers_.set_layout(layout); }

private:
    /// What the stream has said since the PSB.
    struct Stream {
        State state = FlowGraph::kStarting;
        PtContext context;
        /// The bits that are not in the state yet.
        std::uint64_t bits = FlowGraph::kNoBits;
        std::uint32_t last_path = FlowGraph::kEmptyPath;
        std::uint64_t interrupted_at = 0;
        bool in_psb = true;
        bool fup_is_claimed = false;
    };

    /// The landings of the calls that have not returned. A place that holds none is kOff.
    struct CallStack {
        void push(State landing) { landings[++top] = landing; }
        State pop() { return std::exchange(landings[top--], FlowGraph::kOff); }
        /// Returns the bits that are left after a compressed return, or 0.
        unsigned apply(const FlowGraph& graph, std::uint32_t path);

        std::array<State, 256> landings{};
        std::uint8_t top = 0;
    };

    void run_built_steps();
    template <bool kHasTables, bool kTracksCalls>
    void run_built_steps();
    bool apply(const PtPacket& packet);
    bool take_bits();
    void take(FlowGraph::Step step);
    bool on_fup(std::uint64_t ip, const PtPacket& packet);
    bool on_tip(std::uint64_t ip, const PtPacket& packet);
    bool transfer(std::uint64_t ip, const PtPacket& packet, bool is_constant);
    void on_overflow();
    [[nodiscard]] std::optional<Spot> spot_at(std::uint64_t ip) const;
    [[nodiscard]] bool loses_flow_at(std::uint64_t ip) const;
    void add_gap(Gap::Cause cause, std::uint64_t address = 0);

    CpuQuirks quirks_;
    EdgeTally& tally_;
    FlowGraph graph_;
    StepCounts counts_;
    TransferCache transfers_;

    ByteView piece_;
    /// The next packet.
    std::size_t at_ = 0;
    Stream stream_;
    CallStack calls_;
    std::vector<Gap> gaps_;
};

}  // namespace branchfuzz
