#pragma once

#include <deque>

#include "tracer/decode/pt_clock.h"

namespace branchfuzz {

/// Gives each decision the time of its own packet. libipt reads ahead by an amount that varies, so
/// this goes through the packets beside it, and is told what libipt has made of each.
class PacketDates {
public:
    struct Psb {
        Clock clock;
        /// The next instruction at the time.
        std::uint64_t ip = 0;
    };

    explicit PacketDates(const PtClock& clock) : clock_(clock), last_(clock.now()) {}

    /// `packets` have no notes, start where libipt does, and stay valid until the next call.
    void restart(ByteView packets);
    /// libipt has given up with `left` bytes unread. The time passes up to there.
    void skip_all_but(std::size_t left);

    /// A PSB between the last packet that was used and the next, if there is one.
    std::optional<Psb> of_psb();
    /// A conditional branch, or a return, which may be compressed.
    Clock of_bit();
    /// An indirect or far branch. Its TIP may come after bits of later branches.
    Clock of_transfer();
    /// Tracing is enabled.
    Clock of_enabling();

private:
    struct Dated {
        PtPacket::Kind kind;
        /// For a TNT, how many of its bits are unused.
        int bits;
        Clock clock;
        std::optional<Psb> psb_before;
    };

    /// Reads until the packet at `index` of those waiting is there. False if there is none.
    bool has(std::size_t index);
    void read_packet();

    PtClock clock_;
    Clock last_;
    std::optional<Psb> psb_;
    bool in_psb_ = false;
    ByteView rest_;
    std::deque<Dated> waiting_;
};

}  // namespace branchfuzz
