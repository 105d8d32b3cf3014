#include "tracer/decode/pt_decoder.h"

#include <algorithm>
#include <utility>

#include "tracer/decode/pt_packet.h"

namespace branchfuzz {

bool is_missing_code(const CodeLayout& layout, const CpuQuirks& quirks, std::uint64_t ip) {
    const CodeLayout::Range* range = layout.find(ip);
    const bool is_generated = range != nullptr && range->first.is_outside();
    return quirks.defers_tips || !(is_generated || is_kernel_address(ip));
}

void PtDecoder::feed(ByteView bytes) {
    // A slice at a time, so that a copy is still in the cache when it is decoded.
    constexpr std::size_t kSlice = 64 << 10;
    constexpr std::size_t kLongestPiece = 128 << 20;
    while (!bytes.empty()) {
        ByteView slice = bytes.first(std::min(kSlice, bytes.size()));
        bytes = bytes.subspan(slice.size());
        if (piece_size_ <= kSlice && slice.size() >= kSlice / 4) slice = decode_in_place(slice);
        pending_.insert(pending_.end(), slice.begin(), slice.end());
        if (pending_.size() < piece_size_) continue;
        const std::size_t psb = searched_ + find_last_psb(ByteView(pending_).subspan(searched_));
        if (psb < pending_.size() || pending_.size() > kLongestPiece) take_piece(psb);
        searched_ = pending_.size() - std::min(pending_.size(), 2 * kPsbSize);
    }
}

/// Decodes up to the last PSB of `slice`, if it has two, and returns the rest. What lies between
/// them needs no copy, since a PSB will do for an end mark.
ByteView PtDecoder::decode_in_place(ByteView slice) {
    const std::size_t first = find_psb(slice);
    const std::size_t last = first < slice.size() ? find_last_psb(slice) : first;
    if (first >= last || last == slice.size()) return slice;
    pending_.insert(pending_.end(), slice.data(), slice.data() + first);
    take_piece(pending_.size());
    in_gap_ = false;
    decode(slice.subspan(first, last - first), offset_);
    offset_ += last - first;
    return slice.subspan(last);
}

void PtDecoder::insert(const Event& event) {
    take_piece(pending_.size());
    if (event.kind == Event::Kind::gap) {
        if (std::exchange(in_gap_, true)) return;
        report({Gap::Cause::lost, offset_});
    }
    on_event(event);
}

void PtDecoder::set_layout(const CodeLayout& layout) {
    take_piece(pending_.size());
    on_layout(layout);
}

std::size_t PtDecoder::finish() {
    take_piece(pending_.size());
    on_finish();
    in_gap_ = false;
    return std::exchange(gaps_, 0);
}

void PtDecoder::report(const Gap& gap) {
    ++gaps_;
    if (options_.on_gap) options_.on_gap(gap);
}

/// The first `size` pending bytes are all that there are, or end at a PSB.
void PtDecoder::take_piece(std::size_t size) {
    if (size == 0) return;
    const std::size_t rest = pending_.size() - size;
    pending_.insert(pending_.end(), kEndMarkSize, kEndMark);
    const ByteView piece(pending_.data(), size);
    const std::size_t first = find_psb(piece);
    const auto is_padding = [](std::uint8_t byte) { return byte == 0; };
    if (!in_gap_ && !std::ranges::all_of(piece.first(first), is_padding)) {
        in_gap_ = true;
        report({Gap::Cause::corrupt, offset_});
        on_event({Event::Kind::gap});
    }
    if (first < size) {
        in_gap_ = false;
        decode(piece.subspan(first), offset_ + first);
    }
    std::copy_n(pending_.begin() + static_cast<long>(size), rest, pending_.begin());
    pending_.resize(rest);
    searched_ = 0;
    offset_ += size;
}

}  // namespace branchfuzz
