#include "tracer/decode/pt_packet.h"

#include <algorithm>
#include <cstring>

namespace branchfuzz {
namespace {

using Kind = PtPacket::Kind;

constexpr std::string_view kPsb =
    "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

/// A packet of `size` bytes, whose payload follows its `header` bytes.
PtPacket sized(ByteView bytes, Kind kind, std::size_t size, std::size_t header = 0) {
    if (bytes.size() < size) return {Kind::incomplete};
    PtPacket packet{kind, static_cast<std::uint8_t>(size)};
    if (header != 0) std::memcpy(&packet.payload, bytes.data() + header, size - header);
    return packet;
}

PtPacket ip_packet(ByteView bytes, Kind kind) {
    const IpForm& form = ip_form_of(bytes[0]);
    if (form.size == kReservedIpForm) return {};
    PtPacket packet = sized(bytes, kind, 1 + form.size, 1);
    packet.header = bytes[0];
    return packet;
}

PtPacket cycle_packet(ByteView bytes) {
    constexpr std::size_t kLongest = 15;
    if ((bytes[0] & 4) == 0) return {Kind::no_flow, 1};
    for (std::size_t size = 2; size <= kLongest; ++size) {
        if (size > bytes.size() || (bytes[size - 1] & 1) == 0)
            return sized(bytes, Kind::no_flow, size);
    }
    return {};
}

PtPacket mode_packet(ByteView bytes) {
    if (bytes.size() < 2) return {Kind::incomplete};
    const bool is_transaction = bytes[1] >> 5 == 1;
    const bool aborts = (bytes[1] & 2) != 0;
    return {is_transaction && !aborts ? Kind::claims_fup : Kind::no_flow, 2};
}

PtPacket extended_packet(ByteView bytes) {
    if (bytes.size() < 2) return {Kind::incomplete};
    const Kind with_ip_bit = (bytes[1] & 0x80) != 0 ? Kind::claims_fup : Kind::no_flow;
    switch (bytes[1]) {
        case 0x82:
            if (!kPsb.starts_with(as_text(bytes).substr(0, kPsbSize))) return {};
            return sized(bytes, Kind::psb, kPsbSize);
        case 0x23: return {Kind::psb_end, 2};
        case 0xf3: return {Kind::overflow, 2};
        case 0xa3: {
            const PtPacket tnt = sized(bytes, Kind::tnt, 8, 2);
            return tnt.kind == Kind::tnt && tnt.payload == 0 ? PtPacket{} : tnt;
        }
        case 0x83: return {Kind::no_flow, 2};               // TraceStop
        case 0x03:                                          // CBR
        case 0x22: return sized(bytes, Kind::no_flow, 4);   // PWRE
        case 0x73:                                          // TMA
        case 0xc8:                                          // VMCS
        case 0xa2: return sized(bytes, Kind::no_flow, 7);   // PWRX
        case 0x43: return sized(bytes, Kind::no_flow, 8);   // PIP
        case 0xc2: return sized(bytes, Kind::no_flow, 10);  // MWAIT
        case 0xc3: return sized(bytes, Kind::no_flow, 11);  // MNT
        case 0x62:
        case 0xe2: return {with_ip_bit, 2};  // EXSTOP
        case 0x12:
        case 0x92: return sized(bytes, with_ip_bit, 6);  // PTW
        case 0x32:
        case 0xb2: return sized(bytes, with_ip_bit, 10);  // PTW
        default: return {};
    }
}

}  // namespace

PtPacket parse_pt_packet(ByteView bytes) {
    const std::uint8_t first = bytes[0];
    if (first == 0x00) return {Kind::no_flow, 1};
    if (first == 0x02) return extended_packet(bytes);
    if ((first & 1) == 0) return {Kind::tnt, 1, 0, std::uint64_t{first} >> 1};
    if ((first & 3) == 3) return cycle_packet(bytes);
    switch (first & kIpOpcodeMask) {
        case kTipOpcode: return ip_packet(bytes, Kind::tip);
        case kTipEnableOpcode: return ip_packet(bytes, Kind::tip_enable);
        case kTipDisableOpcode: return ip_packet(bytes, Kind::tip_disable);
        case kFupOpcode: return ip_packet(bytes, Kind::fup);
        default: break;
    }
    switch (first) {
        case 0x19: return sized(bytes, Kind::no_flow, 8);  // TSC
        case 0x59: return sized(bytes, Kind::no_flow, 2);  // MTC
        case 0x99: return mode_packet(bytes);
        default: return {};
    }
}

std::size_t find_psb(ByteView bytes) {
    return std::min(as_text(bytes).find(kPsb), bytes.size());
}

std::size_t find_last_psb(ByteView bytes) {
    return std::min(as_text(bytes).rfind(kPsb), bytes.size());
}

}  // namespace branchfuzz
