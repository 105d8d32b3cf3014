#include "tracer/encode/packet_writer.h"

#include <cstring>
#include <utility>

namespace branchfuzz::encode {
namespace {

// Opcodes, least significant byte first (Intel SDM, volume 3, "Trace Packets and Data Types").
constexpr std::uint8_t kTip = 0x0d;
constexpr std::uint8_t kTipPge = 0x11;
constexpr std::uint8_t kTipPgd = 0x01;
constexpr std::uint8_t kFup = 0x1d;
constexpr std::uint16_t kModeExec64 = 0x0199;
constexpr std::uint16_t kPsbEnd = 0x2302;
constexpr std::uint64_t kHalfPsb = 0x8202820282028202;

struct IpForm {
    std::uint8_t code;
    std::uint8_t size;
};
constexpr IpForm kUpdate16{1, 2};
constexpr IpForm kUpdate32{2, 4};
constexpr IpForm kSignExtended48{3, 6};
constexpr IpForm kFull{6, 8};

IpForm shortest_form(std::uint64_t ip, std::uint64_t last_ip) {
    if ((ip ^ last_ip) >> 16 == 0) return kUpdate16;
    if ((ip ^ last_ip) >> 32 == 0) return kUpdate32;
    const bool canonical = ip >> 47 == 0 || ~ip >> 47 == 0;
    return canonical ? kSignExtended48 : kFull;
}

}  // namespace

void PacketWriter::transfer(Cursor& out, std::uint64_t target) {
    write_ip(out, kTip, target);
}

void PacketWriter::enable(Cursor& out, std::uint64_t ip) {
    synchronise_if_due(out, ip);
    if (!std::exchange(mode_known_, true)) write(out, kModeExec64, 2);
    write_ip(out, kTipPge, ip);
    enabled_ = true;
}

void PacketWriter::disable(Cursor& out, std::uint64_t target) {
    write_ip(out, kTipPgd, target);
    enabled_ = false;
}

void PacketWriter::enter_kernel(Cursor& out) {
    flush(out);
    write(out, kTipPgd, 1);
    enabled_ = false;
}

void PacketWriter::interrupt(Cursor& out, std::uint64_t ip) {
    write_ip(out, kFup, ip);
    enter_kernel(out);
}

void PacketWriter::synchronise(Cursor& out, std::uint64_t ip) {
    flush(out);
    since_psb_ = 0;
    last_ip_ = 0;
    synchronised_ = true;
    mode_known_ = enabled_;
    write(out, kHalfPsb, 8);
    write(out, kHalfPsb, 8);
    if (enabled_) {
        write(out, kModeExec64, 2);
        write_ip(out, kFup, ip);
    }
    write(out, kPsbEnd, 2);
}

void PacketWriter::write_ip(Cursor& out, std::uint8_t opcode, std::uint64_t ip) {
    flush(out);
    const IpForm form = shortest_form(ip, last_ip_);
    write(out, form.code << 5 | opcode, 1);
    write(out, ip, form.size);
    last_ip_ = ip;
}

void PacketWriter::write(Cursor& out, std::uint64_t value, unsigned size) {
    std::memcpy(out, &value, sizeof value);
    out += size;
    since_psb_ += size;
}

}  // namespace branchfuzz::encode
