#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tracer/base/dense_index.h"
#include "tracer/decode/libipt_image.h"
#include "tracer/decode/pt_decoder.h"
#include "tracer/image/code_walk.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// The ordered decoder: libipt's blocks, given to a sink as branches and events.
///
/// libipt needs its input in one buffer, so a long stream is decoded in pieces that start at a PSB.
class PtHistory final : public PtDecoder {
public:
    static constexpr std::size_t kDefaultPieceSize = 1 << 20;

    PtHistory(const ModuleSet& modules, TraceSink& sink, std::size_t piece_size = kDefaultPieceSize)
        : modules_(modules), sink_(sink), piece_size_(piece_size), image_(modules) {}

    void feed(ByteView bytes) override;
    void insert(const Event& event) override;
    void set_layout(const CodeLayout& layout) override;
    std::size_t finish() override;

private:
    /// A branch whose destination is the next instruction that libipt gives.
    struct OpenBranch {
        Branch branch;
        std::uint64_t fall_through;
    };

    /// A direct branch that no packet has vouched for yet. At the end of a piece libipt runs on
    /// until it needs a packet, which may be past the point where the next piece starts.
    struct Unconfirmed {
        /// The start of the straight code that ends in the branch.
        Location reached_from;
        Branch branch;
    };

    void decode_piece(std::size_t size);
    int follow(pt_block_decoder& decoder, int status);
    int drain_events(pt_block_decoder& decoder, int status);
    void on_block(const pt_block& block);
    void close_branch(std::uint64_t destination);
    void join_piece(std::uint64_t first_ip);
    void confirm();
    void emit(const Event& event);
    void flush();

    const ModuleSet& modules_;
    TraceSink& sink_;
    std::size_t piece_size_;
    CodeLayout layout_;
    LibiptImage image_;
    Bytes pending_;

    std::optional<OpenBranch> open_;
    std::vector<Unconfirmed> unconfirmed_;
    Location straight_from_;
    bool at_seam_ = false;
    std::vector<Branch> chunk_;
    std::size_t gaps_ = 0;
    /// The instructions that blocks have ended with. libipt does not say which kind of branch they
    /// are.
    DenseIndex<Location> block_ends_;
    std::vector<std::optional<BranchShape>> shapes_;
};

}  // namespace branchfuzz
