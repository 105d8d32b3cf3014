#include "tracer/decode/pt_clock.h"

#include <algorithm>
#include <utility>

namespace branchfuzz {

void PtClock::take(const PtPacket& packet, ByteView ahead) {
    if (packet.kind <= PacketKind::fup) {
        is_tracing_ = packet.kind != PacketKind::tip_disable;
    } else if (packet.kind == PacketKind::tsc) {
        take_tsc(packet.payload);
    } else if (packet.kind == PacketKind::tma && now_ != 0) {
        const std::uint64_t stamps_since_tick = packet.payload >> 24 & 0x1ff;
        base_ = stamp_ - stamps_since_tick;
        ticks_ = 0;
        known_bits_ = 0xffff;
        crystal_ = packet.payload & known_bits_;
    } else if (packet.kind == PacketKind::mtc && base_ && rates_.denominator != 0) {
        take_mtc(packet.payload);
        if (follows_cyc_) measure_cycles(ahead);
    } else if (packet.kind == PacketKind::cbr) {
        const auto ratio = static_cast<std::uint8_t>(packet.payload);
        if (std::exchange(core_ratio_, ratio) != ratio) drop_anchor();
    } else if (packet.kind == PacketKind::cyc) {
        take_cycles(packet.payload);
    }
    const bool is_padding = packet.kind == PacketKind::other && packet.size == 1;
    if (!is_padding) follows_cyc_ = packet.kind == PacketKind::cyc;
}

/// The stamp is the one with these low bits that is nearest to the reference.
void PtClock::take_tsc(std::uint64_t low_bits) {
    constexpr std::uint64_t kLongestSlip = 1 << 16;
    const auto distance = static_cast<std::int64_t>((low_bits - rates_.reference) << 8);
    const std::uint64_t stamp =
        rates_.reference == 0 ? low_bits : rates_.reference + (distance >> 8);
    const bool goes_back = stamp + kLongestSlip < now_;
    if (goes_back) now_ = stamp;
    set(stamp);
    if (goes_back) drop_anchor();
    base_.reset();
}

void PtClock::take_mtc(std::uint64_t payload) {
    const std::uint64_t own_bits = (std::uint64_t{0x100} << rates_.mtc_period) - 1;
    const std::uint64_t crystal = payload << rates_.mtc_period;
    ticks_ += (crystal - crystal_) & own_bits & known_bits_;
    crystal_ = crystal;
    known_bits_ = own_bits;
    set(base_.value_or(0) + (ticks_ * rates_.numerator / rates_.denominator));
}

void PtClock::take_cycles(std::uint64_t cycles) {
    cycles_ += cycles;
    if (is_tracing_) traced_cycles_ += cycles;
    if (anchor_ == 0 || (!cycle_length_ && core_ratio_ == 0)) return;
    const double length = cycle_length_ ? *cycle_length_ : nominal_cycle_length();
    constexpr double kLatest = 0x1p63;
    const double stamp = static_cast<double>(cycles_ - anchor_cycles_) * length;
    now_ = std::max(now_, anchor_ + static_cast<std::uint64_t>(std::min(stamp, kLatest)));
}

/// The cycles that the next CYC counts began before this stamp, unless one has just come.
void PtClock::set(std::uint64_t stamp) {
    stamp_ = stamp;
    now_ = std::max(now_, stamp);
    if (!follows_cyc_) return;
    drop_anchor();
    cycle_length_.reset();
}

void PtClock::drop_anchor() {
    anchor_ = now_;
    anchor_cycles_ = cycles_;
}

/// Cycles stop while the core sleeps, so a length far over the nominal one is not believed.
void PtClock::measure_cycles(ByteView ahead) {
    constexpr double kLongestBelieved = 1.25;
    PtClock later = *this;
    later.follows_cyc_ = false;
    for (bool is_anchored = false; !is_anchored;) {
        if (ahead.empty()) return;
        const PtPacket packet = parse_pt_packet(ahead);
        if (packet.is_broken() || packet.kind == PacketKind::tip_disable ||
            packet.kind == PacketKind::tsc || packet.kind == PacketKind::overflow ||
            later.core_ratio_ != core_ratio_) {
            return;
        }
        is_anchored = packet.kind == PacketKind::mtc && later.follows_cyc_;
        later.take(packet);
        ahead = ahead.subspan(packet.size);
    }
    if (later.cycles_ <= cycles_ || later.stamp_ < now_) return;
    const double length =
        static_cast<double>(later.stamp_ - now_) / static_cast<double>(later.cycles_ - cycles_);
    if (core_ratio_ == 0 || length <= nominal_cycle_length() * kLongestBelieved)
        cycle_length_ = length;
}

double PtClock::nominal_cycle_length() const {
    return static_cast<double>(rates_.nominal_ratio) / core_ratio_;
}

Clock PtClock::now() const {
    Clock clock{.ticks = now_, .cycles = traced_cycles_};
    if (now_ != 0 && rates_.multiplier != 0) {
        const __uint128_t scaled = __uint128_t{now_} * rates_.multiplier >> (rates_.shift % 64);
        clock.nanoseconds = rates_.zero + static_cast<std::uint64_t>(scaled);
    }
    return clock;
}

}  // namespace branchfuzz
