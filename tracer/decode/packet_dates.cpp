#include "tracer/decode/packet_dates.h"

#include <bit>
#include <utility>

namespace branchfuzz {
namespace {

/// More than are ever deferred.
constexpr std::size_t kMostWaiting = 64;

}  // namespace

void PacketDates::restart(ByteView packets) {
    rest_ = packets;
    waiting_.clear();
}

void PacketDates::skip_all_but(std::size_t left) {
    while (rest_.size() > left) read_packet();
    rest_ = {};
}

std::optional<PacketDates::Psb> PacketDates::of_psb() {
    return has(0) ? std::exchange(waiting_.front().psb_before, {}) : std::nullopt;
}

Clock PacketDates::of_bit() {
    if (!has(0)) return last_;
    last_ = waiting_.front().clock;
    if (--waiting_.front().bits <= 0) waiting_.pop_front();
    return last_;
}

Clock PacketDates::of_transfer() {
    for (std::size_t index = 0; index < kMostWaiting && has(index); ++index) {
        if (waiting_[index].kind == PacketKind::tnt) continue;
        // A deferred TIP was written later than its branch ran.
        if (index == 0) last_ = waiting_[index].clock;
        waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(index));
        break;
    }
    return last_;
}

Clock PacketDates::of_enabling() {
    while (has(0) && waiting_.front().kind == PacketKind::tip_disable) waiting_.pop_front();
    return has(0) && waiting_.front().kind != PacketKind::tnt ? of_bit() : last_;
}

bool PacketDates::has(std::size_t index) {
    while (waiting_.size() <= index && !rest_.empty()) read_packet();
    return waiting_.size() > index;
}

void PacketDates::read_packet() {
    const PtPacket packet = parse_pt_packet(rest_);
    rest_ = packet.is_broken() ? ByteView{} : rest_.subspan(packet.size);
    clock_.take(packet, rest_);
    if (packet.kind == PacketKind::psb || packet.kind == PacketKind::psb_end)
        in_psb_ = packet.kind == PacketKind::psb;
    if (packet.kind == PacketKind::fup && in_psb_) psb_ = {clock_.now(), packet.ip(0).value_or(0)};
    const int bits =
        packet.kind == PacketKind::tnt ? static_cast<int>(std::bit_width(packet.payload)) - 1 : 1;
    if (packet.kind > PacketKind::tip_disable || bits <= 0) return;
    if (waiting_.size() == kMostWaiting) waiting_.pop_front();
    waiting_.push_back({packet.kind, bits, clock_.now(), std::exchange(psb_, {})});
}

}  // namespace branchfuzz
