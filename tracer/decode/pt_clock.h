#pragma once

#include <cstdint>
#include <optional>

#include "tracer/decode/pt_packet.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// How the clocks that timing packets count relate to the time-stamp counter. Zero is not known,
/// and the packets that need it then tell no time.
struct ClockRates {
    /// An MTC packet holds bits `mtc_period` and up of the crystal clock.
    unsigned mtc_period = 0;
    /// Stamps for each tick of the crystal, as a fraction.
    std::uint32_t numerator = 0;
    std::uint32_t denominator = 0;
    /// The ratio of core to bus at which a cycle takes one stamp.
    std::uint32_t nominal_ratio = 0;
    /// perf's clock is `zero + (stamp * multiplier >> shift)`.
    std::uint64_t zero = 0;
    std::uint32_t multiplier = 0;
    std::uint16_t shift = 0;
    /// Any stamp from around the time of the trace. TSC packets lack the top byte.
    std::uint64_t reference = 0;
};

/// The time, as the timing packets so far give it. It never goes back, but for a TSC packet that
/// is far behind.
class PtClock {
public:
    explicit PtClock(ClockRates rates = {}) : rates_(rates) {}

    /// With the packets that are `ahead`, cycles are spread evenly up to the next tick of the
    /// crystal. Otherwise they pass at the core's last known ratio.
    void take(const PtPacket& packet, ByteView ahead = {});
    [[nodiscard]] Clock now() const;

private:
    void take_tsc(std::uint64_t low_bits);
    void take_mtc(std::uint64_t payload);
    void take_cycles(std::uint64_t cycles);
    void set(std::uint64_t stamp);
    void drop_anchor();
    void measure_cycles(ByteView ahead);
    [[nodiscard]] double nominal_cycle_length() const;

    ClockRates rates_;
    std::uint64_t now_ = 0;
    /// What the last TSC or MTC said.
    std::uint64_t stamp_ = 0;
    /// The stamp at the tick that the last TMA names, and the ticks from there to the last MTC.
    std::optional<std::uint64_t> base_;
    std::uint64_t ticks_ = 0;
    /// The crystal clock's low bits at the last of those packets, and which of them it gave.
    std::uint64_t crystal_ = 0;
    std::uint64_t known_bits_ = 0;
    /// The last stamp that was at a known cycle, and that cycle.
    std::uint64_t anchor_ = 0;
    std::uint64_t anchor_cycles_ = 0;
    std::uint64_t cycles_ = 0;
    std::uint8_t core_ratio_ = 0;
    /// Stamps for each cycle since the anchor, if that has been measured.
    std::optional<double> cycle_length_;
    bool follows_cyc_ = false;
    /// The cycles that passed while branches were traced.
    std::uint64_t traced_cycles_ = 0;
    bool is_tracing_ = false;
};

}  // namespace branchfuzz
