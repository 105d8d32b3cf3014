#pragma once

#include "tracer/decode/piece_counter.h"
#include "tracer/decode/pt_decoder.h"

namespace branchfuzz {

/// The fast decoder, for coverage. It counts the steps of a FlowGraph as packets go by, and expands
/// each step that was taken into its edges once, at the end of the run.
class PtCounter final : public PtDecoder {
public:
    explicit PtCounter(const ModuleSet& modules, const DecodeOptions& options = {})
        : PtDecoder(options, kPieceSize),
          pieces_(modules, {options.cpu, options.arrivals, [this](const Gap& gap) { report(gap); },
                            options.bytes_before_tables}) {}

    /// The sum of the streams that were finished since `clear_counts`.
    [[nodiscard]] EdgeCounts counts() { return pieces_.settle().counts(); }
    void clear_counts() { pieces_.settle().clear_counts(); }
    [[nodiscard]] std::uint64_t handed_over() const { return pieces_.handed_over(); }

private:
    static constexpr std::size_t kPieceSize = 64 << 10;

    void decode(ByteView piece, std::uint64_t offset) override { pieces_.count(piece, offset); }
    void on_event(const Event& /*event*/) override { pieces_.break_off(); }
    void on_layout(const CodeLayout& layout) override {
        pieces_.break_off();
        pieces_.set_layout(layout);
    }
    void on_finish() override {
        pieces_.break_off();
        pieces_.settle().drop_negative_arrivals();
    }

    PieceCounter pieces_;
};

}  // namespace branchfuzz
