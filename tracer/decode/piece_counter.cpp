#include "tracer/decode/piece_counter.h"

namespace branchfuzz {

PieceCounter::PieceCounter(const ModuleSet& modules, DecodeOptions options)
    : modules_(modules),
      options_(std::move(options)),
      tally_(options_.arrivals),
      walker_(modules, tally_, quirks_of(options_.cpu)) {}

void PieceCounter::count(ByteView piece, std::uint64_t offset) {
    for (std::size_t start = 0; start < piece.size();) {
        if (walked_ >= options_.bytes_before_tables) walker_.make_tables();
        const PtWalker::Walk walk = walker_.walk(piece, start);
        if (walk.complete) {
            report_gaps(walk, start, offset);
            last_ = walk.last;
            walked_ += walk.end - start;
            start = walk.end;
            continue;
        }
        // Doing it again and subtracting costs the walks that succeed nothing.
        walker_.settle();
        walker_.walk(piece, start);
        walker_.settle(-1);
        if (walker_.learn_to_track_calls()) continue;

        const std::size_t size = kPsbSize + find_psb(piece.subspan(start + kPsbSize));
        hand_over(piece.subspan(start, size), offset + start);
        break_off();
        start += size;
    }
}

EdgeTally& PieceCounter::settle() {
    walker_.settle();
    return tally_;
}

void PieceCounter::report_gaps(const PtWalker::Walk& walk, std::size_t start,
                               std::uint64_t offset) {
    if (FlowGraph::is_in_code(last_) && walk.first != last_)
        options_.on_gap({Gap::Cause::lost, offset + start});
    std::span<const Gap> gaps = walker_.gaps();
    if (last_ == FlowGraph::kBlind && walk.first == FlowGraph::kBlind && !gaps.empty())
        gaps = gaps.subspan(1);
    for (Gap gap : gaps) {
        gap.offset += offset;
        options_.on_gap(gap);
    }
}

void PieceCounter::hand_over(ByteView segment, std::uint64_t offset) {
    if (!libipt_) {
        DecodeOptions options = options_;
        options.on_gap = [this](Gap gap) {
            gap.offset += libipt_shift_;
            options_.on_gap(gap);
        };
        libipt_ = std::make_unique<PtHistory>(modules_, tally_, SIZE_MAX, std::move(options));
    }
    libipt_shift_ = offset - handed_over_;
    handed_over_ += segment.size();
    libipt_->set_layout(walker_.layout());
    libipt_->feed(segment);
    libipt_->finish();
}

}  // namespace branchfuzz
