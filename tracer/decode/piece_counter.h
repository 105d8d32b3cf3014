#pragma once

#include <memory>

#include "tracer/decode/pt_history.h"
#include "tracer/decode/pt_walker.h"

namespace branchfuzz {

/// Counts the edges of pieces of a PT stream. Where PtWalker cannot go on, what it counted since
/// the last PSB is taken back, and libipt decodes up to the next.
class PieceCounter {
public:
    /// Gaps go to `options.on_gap`, which must be set.
    PieceCounter(const ModuleSet& modules, DecodeOptions options);

    void set_layout(const CodeLayout& layout) { walker_.set_layout(layout); }
    /// `piece` is as PtDecoder gives it.
    void count(ByteView piece, std::uint64_t offset);
    /// The next piece does not go on where the last one ended.
    void break_off() { last_ = FlowGraph::kOff; }

    /// Brings the tally up to date. An interrupt takes one off the arrivals at its place, which
    /// going on there gives back; until then that count is below zero, and has wrapped.
    EdgeTally& settle();
    /// How many bytes have gone to libipt.
    [[nodiscard]] std::uint64_t handed_over() const { return handed_over_; }

private:
    void report_gaps(const PtWalker::Walk& walk, std::size_t start, std::uint64_t offset);
    void hand_over(ByteView segment, std::uint64_t offset);

    const ModuleSet& modules_;
    DecodeOptions options_;
    EdgeTally tally_;
    PtWalker walker_;
    FlowGraph::State last_ = FlowGraph::kOff;
    std::uint64_t walked_ = 0;
    std::unique_ptr<PtHistory> libipt_;
    std::uint64_t handed_over_ = 0;
    /// Turns the offsets of `libipt_` into the stream's.
    std::uint64_t libipt_shift_ = 0;
};

}  // namespace branchfuzz
