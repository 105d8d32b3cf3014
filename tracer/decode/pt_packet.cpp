#include "tracer/decode/pt_packet.h"

#include <algorithm>
#include <cstring>

namespace branchfuzz {
namespace {

constexpr std::string_view kPsb =
    "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

/// By the two low bits of a MODE.Exec.
constexpr std::array kModes{CpuMode::bits16, CpuMode::bits64, CpuMode::bits32};

/// A packet of `size` bytes, whose payload follows its `header` bytes.
PtPacket sized(ByteView bytes, PacketKind kind, std::size_t size, std::size_t header = 0) {
    if (bytes.size() < size) return {PacketKind::incomplete};
    PtPacket packet{kind, static_cast<std::uint8_t>(size)};
    if (header != 0) std::memcpy(&packet.payload, bytes.data() + header, size - header);
    return packet;
}

PtPacket ip_packet(ByteView bytes, PacketKind kind) {
    const IpForm& form = ip_form_of(bytes[0]);
    if (form.size == kReservedIpForm) return {};
    PtPacket packet = sized(bytes, kind, 1 + form.size, 1);
    if (packet.kind == kind) packet.header = bytes[0];
    return packet;
}

/// Five bits of the count, and then seven in each byte for as long as the last asks for more.
PtPacket cycle_packet(ByteView bytes) {
    constexpr std::size_t kLongest = 9;
    PtPacket packet{PacketKind::cyc, 1, 0, std::uint64_t{bytes[0]} >> 3};
    for (bool more = (bytes[0] & 4) != 0; more; more = (bytes[packet.size++] & 1) != 0) {
        if (packet.size == kLongest) return {};
        if (packet.size == bytes.size()) return {PacketKind::incomplete};
        packet.payload |= std::uint64_t{bytes[packet.size]} >> 1 << ((7 * packet.size) - 2);
    }
    return packet;
}

PtPacket mode_packet(ByteView bytes) {
    if (bytes.size() < 2) return {PacketKind::incomplete};
    const unsigned leaf = bytes[1] >> 5;
    const unsigned bits = bytes[1] & 3;
    if (leaf == 0 && bits < kModes.size())
        return {PacketKind::mode, 2, 0, static_cast<std::uint64_t>(kModes[bits])};
    // A transaction. An abort's FUP is that of an interrupt.
    if (leaf == 1) return {(bits & 2) == 0 ? PacketKind::claims_fup : PacketKind::other, 2};
    return {};
}

/// Of a CFE or a TRIG, whose byte `flags` says whether a FUP follows.
PtPacket note_packet(ByteView bytes, std::size_t size, std::size_t flags) {
    if (bytes.size() < size) return {PacketKind::incomplete};
    return sized(bytes, (bytes[flags] & 0x80) != 0 ? PacketKind::note_with_fup : PacketKind::note,
                 size);
}

PtPacket trigger_packet(ByteView bytes) {
    const bool counts_instructions = bytes.size() > 1 && (bytes[1] & 0x40) != 0;
    return note_packet(bytes, counts_instructions ? 5 : 3, 1);
}

PtPacket block_begin_packet(ByteView bytes) {
    if (bytes.size() < 3) return {PacketKind::incomplete};
    const bool has_short_items = (bytes[2] & 0x80) != 0;
    return {PacketKind::block, 3, 0, has_short_items ? 5U : 9U};
}

PtPacket extended_packet(ByteView bytes) {
    if (bytes.size() < 2) return {PacketKind::incomplete};
    const PacketKind with_ip_bit =
        (bytes[1] & 0x80) != 0 ? PacketKind::claims_fup : PacketKind::other;
    switch (bytes[1]) {
        case 0x82:
            if (!kPsb.starts_with(as_text(bytes).substr(0, kPsbSize))) return {};
            return sized(bytes, PacketKind::psb, kPsbSize);
        case 0x23: return {PacketKind::psb_end, 2};
        case 0xf3: return {PacketKind::overflow, 2};
        case 0xa3: {
            const PtPacket tnt = sized(bytes, PacketKind::tnt, 8, 2);
            return tnt.kind == PacketKind::tnt && tnt.payload == 0 ? PtPacket{} : tnt;
        }
        case 0x03: return sized(bytes, PacketKind::cbr, 4, 2);
        case 0x73: return sized(bytes, PacketKind::tma, 7, 2);
        case 0x83: return {PacketKind::other, 2};               // TraceStop
        case 0x22: return sized(bytes, PacketKind::other, 4);   // PWRE
        case 0xc8:                                              // VMCS
        case 0xa2: return sized(bytes, PacketKind::other, 7);   // PWRX
        case 0x43: return sized(bytes, PacketKind::other, 8);   // PIP
        case 0xc2: return sized(bytes, PacketKind::other, 10);  // MWAIT
        case 0xc3: return sized(bytes, PacketKind::other, 11);  // MNT
        case 0x62:
        case 0xe2: return {with_ip_bit, 2};  // EXSTOP
        case 0x12:
        case 0x92: return sized(bytes, with_ip_bit, 6);  // PTW
        case 0x32:
        case 0xb2: return sized(bytes, with_ip_bit, 10);  // PTW
        case 0x63: return block_begin_packet(bytes);
        case 0x33: return {PacketKind::block, 2};              // BEP
        case 0xb3: return {PacketKind::note_with_fup, 2};      // BEP
        case 0x13: return note_packet(bytes, 4, 2);            // CFE
        case 0x53: return sized(bytes, PacketKind::note, 11);  // EVD
        default: return {};
    }
}

}  // namespace

PtPacket parse_pt_packet(ByteView bytes) {
    const std::uint8_t first = bytes[0];
    if (first == 0x00) return {PacketKind::other, 1};
    if (first == 0x02) return extended_packet(bytes);
    if ((first & 1) == 0) return {PacketKind::tnt, 1, 0, std::uint64_t{first} >> 1};
    if ((first & 3) == 3) return cycle_packet(bytes);
    switch (first & kIpOpcodeMask) {
        case kTipOpcode: return ip_packet(bytes, PacketKind::tip);
        case kTipEnableOpcode: return ip_packet(bytes, PacketKind::tip_enable);
        case kTipDisableOpcode: return ip_packet(bytes, PacketKind::tip_disable);
        case kFupOpcode: return ip_packet(bytes, PacketKind::fup);
        default: break;
    }
    switch (first) {
        case 0x19: return sized(bytes, PacketKind::tsc, 8, 1);
        case 0x59: return sized(bytes, PacketKind::mtc, 2, 1);
        case 0x99: return mode_packet(bytes);
        case 0xd9: return trigger_packet(bytes);
        default: return {};
    }
}

PtPacket PtContext::parse(ByteView bytes) const {
    if (item_size != 0 && (bytes[0] & 7) == 4) return sized(bytes, PacketKind::note, item_size);
    PtPacket packet = parse_pt_packet(bytes);
    if (note_has_fup && packet.kind == PacketKind::fup) packet.kind = PacketKind::note_address;
    return packet;
}

void PtContext::take_kind(const PtPacket& packet) {
    switch (packet.kind) {
        case PacketKind::psb:
        case PacketKind::overflow: last_ip = 0; [[fallthrough]];
        case PacketKind::tnt:
        case PacketKind::tip:
        case PacketKind::tip_enable:
        case PacketKind::tip_disable:
        case PacketKind::psb_end:
            item_size = 0;
            note_has_fup = false;
            is_synchronising =
                packet.kind == PacketKind::psb || packet.kind == PacketKind::overflow;
            break;
        case PacketKind::fup: is_synchronising = false; break;
        case PacketKind::mode:
            mode = static_cast<CpuMode>(packet.payload);
            // Event tracing tells of the interrupt flag with this packet and a FUP.
            note_has_fup = note_has_fup || !is_synchronising;
            break;
        case PacketKind::block: item_size = packet.payload; break;
        case PacketKind::note_with_fup:
            item_size = 0;
            note_has_fup = true;
            break;
        case PacketKind::claims_fup:
        case PacketKind::note_address: note_has_fup = false; break;
        default: break;
    }
}

PtPacket next_flow_packet(ByteView bytes, PtContext& context) {
    while (!bytes.empty()) {
        if (bytes[0] == 0) {
            bytes = bytes.subspan(1);
            continue;
        }
        const PtPacket packet = context.parse(bytes);
        if (!packet.is_aside() && !packet.is_note() && packet.kind != PacketKind::mode &&
            packet.kind != PacketKind::psb_end && packet.kind != PacketKind::claims_fup) {
            return packet;
        }
        if (!packet.is_aside()) context.take(packet);
        bytes = bytes.subspan(packet.size);
    }
    return {PacketKind::incomplete};
}

std::size_t find_psb(ByteView bytes) {
    const std::string_view text = as_text(bytes);
    const void* found =
        text.empty() ? nullptr : memmem(text.data(), text.size(), kPsb.data(), kPsbSize);
    if (found == nullptr) return text.size();
    std::size_t at = static_cast<const char*>(found) - text.data();
    while (text.substr(at + kPsbSize).starts_with(kPsb.substr(0, 2))) at += 2;
    return at + kPsbSize + 2 <= text.size() ? at : text.size();
}

std::size_t find_last_psb(ByteView bytes) {
    const std::string_view text = as_text(bytes);
    for (std::size_t end = text.size(); end >= kPsbSize + 2; --end) {
        const std::size_t at = end - 2 - kPsbSize;
        if (text[at] == kPsb[0] && text.substr(at).starts_with(kPsb) &&
            !text.substr(at + 2).starts_with(kPsb)) {
            return at;
        }
    }
    return text.size();
}

void append_empty_psb(Bytes& out) {
    std::ranges::copy(as_bytes(kPsb), std::back_inserter(out));
    std::ranges::copy(as_bytes("\x02\x23"), std::back_inserter(out));
}

void append_enable(Bytes& out, std::uint64_t ip, CpuMode mode) {
    out.push_back(0x99);
    out.push_back(std::ranges::find(kModes, mode) - kModes.begin());
    out.push_back(kFullIpForm | kTipEnableOpcode);
    for (unsigned shift = 0; shift < 64; shift += 8) out.push_back(ip >> shift);
}

}  // namespace branchfuzz
