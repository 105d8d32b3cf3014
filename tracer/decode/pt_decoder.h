#pragma once

#include "tracer/decode/stream_decoder.h"

namespace branchfuzz {

/// Whether there is a gap when execution goes to `ip`, where no code is at hand. The kernel and
/// generated code are not covered, so they make none if the way back is sure to be seen.
bool is_missing_code(const CodeLayout& layout, const CpuQuirks& quirks, std::uint64_t ip);

/// What the PT decoders share: it cuts the stream at PSBs, into pieces that can be decoded alone.
///
/// A run starts with a PSB, and one follows each event and change of layout; PtSplicer makes that
/// true of a stream from hardware. Limit: 128 MiB between PSBs, twice the longest period.
class PtDecoder : public StreamDecoder {
public:
    void feed(ByteView bytes) final;
    void insert(const Event& event) final;
    void set_layout(const CodeLayout& layout) final;
    std::size_t finish() final;

    /// After its end a piece has kEndMarkSize more readable bytes, the first of them kEndMark. That
    /// starts no packet of one byte, so a loop over those needs no other check.
    static constexpr std::uint8_t kEndMark = 0x02;
    static constexpr std::size_t kEndMarkSize = 16;

protected:
    /// A piece has at least `piece_size` bytes, where the stream allows.
    PtDecoder(DecodeOptions options, std::size_t piece_size)
        : options_(std::move(options)), piece_size_(piece_size) {}

    [[nodiscard]] const DecodeOptions& options() const { return options_; }
    void report(const Gap& gap);

private:
    /// `piece` starts with a PSB, at `offset` of the stream.
    virtual void decode(ByteView piece, std::uint64_t offset) = 0;
    virtual void on_event(const Event& event) = 0;
    virtual void on_layout(const CodeLayout& layout) = 0;
    virtual void on_finish() = 0;

    ByteView decode_in_place(ByteView slice);
    void take_piece(std::size_t size);

    DecodeOptions options_;
    std::size_t piece_size_;
    Bytes pending_;
    /// How much of `pending_` is known to hold no PSB but its first.
    std::size_t searched_ = 0;
    std::uint64_t offset_ = 0;
    /// A gap has been reported, and no PSB has come since.
    bool in_gap_ = false;
    std::size_t gaps_ = 0;
};

}  // namespace branchfuzz
