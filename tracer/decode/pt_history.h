#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/base/dense_index.h"
#include "tracer/decode/libipt_image.h"
#include "tracer/decode/packet_dates.h"
#include "tracer/decode/pt_decoder.h"
#include "tracer/image/code_walk.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// The ordered decoder: libipt's blocks, given to a sink as branches and events.
///
/// libipt starts only at a PSB. Where it stops for want of code, a PSB is written in front of the
/// next packet that leads to known code, so that it need not wait for a real one.
class PtHistory final : public PtDecoder {
public:
    static constexpr std::size_t kDefaultPieceSize = 1 << 20;

    PtHistory(const ModuleSet& modules, TraceSink& sink, std::size_t piece_size = kDefaultPieceSize,
              DecodeOptions options = {});

    /// Tells the sink the time from here on, starting with what `clock` knows. A decision has the
    /// time of its packet.
    void set_clock(const PtClock& clock);

private:
    /// A branch whose destination is the next instruction that libipt gives.
    struct OpenBranch {
        std::uint64_t from;
        BranchShape shape;
    };

    /// A direct branch that no packet has vouched for yet. At the end of a piece libipt runs on
    /// until it needs a packet, which may be past the point where the next piece starts.
    struct Unconfirmed {
        [[nodiscard]] bool holds(std::uint64_t ip) const { return first <= ip && ip <= last; }

        /// The straight code that ends in the branch.
        std::uint64_t first;
        std::uint64_t last;
        Branch branch;
    };

    void decode(ByteView piece, std::uint64_t offset) override;
    void on_event(const Event& event) override;
    void on_layout(const CodeLayout& layout) override;
    void on_finish() override;

    int follow(pt_block_decoder& decoder, int status);
    int drain_events(pt_block_decoder& decoder, int status);
    std::size_t recover(int error, std::size_t start, std::size_t reached);
    std::size_t find_way_back(std::size_t start, std::size_t reached);
    [[nodiscard]] bool has_code(std::uint64_t ip) const;
    void on_block(const pt_block& block);
    void on_interrupt(std::uint64_t ip);

    void date_decision(BranchKind kind);
    void tell_time(const Clock& clock);
    void enter(std::uint64_t ip);
    void close_branch(std::uint64_t destination);
    void join_piece(std::uint64_t first_ip);
    void confirm();
    void lose_track(Gap::Cause cause, std::size_t position);
    void emit(const Event& event);
    void flush();

    const ModuleSet& modules_;
    TraceSink& sink_;
    CpuQuirks quirks_;
    CodeLayout layout_;
    LibiptImage image_;
    /// The piece, after room for a PSB of ours; and the stream's offset of the first byte.
    Bytes buffer_;
    std::uint64_t buffer_offset_ = 0;

    std::optional<OpenBranch> open_;
    std::vector<Unconfirmed> unconfirmed_;
    std::uint64_t straight_from_ = 0;
    /// Where libipt last looked for an instruction.
    std::uint64_t last_tried_ = 0;
    bool at_seam_ = false;
    /// Unknown code has been reported, and no known code has run since.
    bool blind_ = false;
    /// Where threads were interrupted and have not gone on, the newest last.
    std::vector<std::uint64_t> interrupted_;
    std::vector<Branch> chunk_;
    std::optional<PacketDates> dates_;
    Clock time_told_;
    /// The instructions that blocks have ended with, and their mode. libipt does not say which kind
    /// of branch they are.
    DenseIndex<std::array<std::uint32_t, 3>> block_ends_;
    std::vector<std::optional<BranchShape>> shapes_;
};

}  // namespace branchfuzz
