#include "tracer/decode/pt_clock.h"

#include <algorithm>

namespace branchfuzz {

void PtClock::take(const PtPacket& packet) {
    using Kind = PtPacket::Kind;
    if (packet.kind == Kind::tsc) {
        // The stamp with these low bits that is nearest to the reference.
        constexpr std::uint64_t kLongestSlip = 1 << 16;
        const auto distance = static_cast<std::int64_t>((packet.payload - rates_.reference) << 8);
        const std::uint64_t stamp =
            rates_.reference == 0 ? packet.payload : rates_.reference + (distance >> 8);
        if (stamp + kLongestSlip < now_) now_ = stamp;
        set(stamp);
        base_.reset();
    } else if (packet.kind == Kind::tma && now_ != 0) {
        const std::uint64_t stamps_since_tick = packet.payload >> 24 & 0x1ff;
        base_ = anchor_ - stamps_since_tick;
        ticks_ = 0;
        known_bits_ = 0xffff;
        crystal_ = packet.payload & known_bits_;
    } else if (packet.kind == Kind::mtc && base_ && rates_.denominator != 0) {
        const std::uint64_t own_bits = (std::uint64_t{0x100} << rates_.mtc_period) - 1;
        const std::uint64_t crystal = packet.payload << rates_.mtc_period;
        ticks_ += (crystal - crystal_) & own_bits & known_bits_;
        crystal_ = crystal;
        known_bits_ = own_bits;
        set(*base_ + (ticks_ * rates_.numerator / rates_.denominator));
    } else if (packet.kind == Kind::cbr) {
        core_ratio_ = static_cast<std::uint8_t>(packet.payload);
        set(now_);
    } else if (packet.kind == Kind::cyc) {
        cycles_ += packet.payload;
        if (anchor_ == 0 || core_ratio_ == 0) return;
        now_ = std::max(
            now_, anchor_ + ((cycles_ - anchor_cycles_) * rates_.nominal_ratio / core_ratio_));
    }
}

Clock PtClock::now() const {
    Clock clock{.ticks = now_, .cycles = cycles_};
    if (now_ != 0 && rates_.multiplier != 0) {
        const __uint128_t scaled = __uint128_t{now_} * rates_.multiplier >> (rates_.shift % 64);
        clock.nanoseconds = rates_.zero + static_cast<std::uint64_t>(scaled);
    }
    return clock;
}

void PtClock::set(std::uint64_t stamp) {
    anchor_ = stamp;
    anchor_cycles_ = cycles_;
    now_ = std::max(now_, stamp);
}

}  // namespace branchfuzz
