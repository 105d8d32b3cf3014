#include "tracer/encode/packet_writer.h"

#include <cstring>
#include <utility>

#include "tracer/encode/opcodes.h"

namespace branchfuzz::encode {
namespace {

struct IpForm {
    std::uint8_t code;
    std::uint8_t size;
};
constexpr IpForm kUpdate16{1, 2};
constexpr IpForm kUpdate32{2, 4};
constexpr IpForm kSignExtended48{3, 6};
constexpr IpForm kUpdate48{4, 6};
constexpr IpForm kFull{6, 8};
constexpr unsigned kIpForms = 5;

/// The shortest form that holds `ip`, leaving out the first `skipped`.
IpForm form_for(std::uint64_t ip, std::uint64_t last_ip, unsigned skipped) {
    if (skipped < 1 && (ip ^ last_ip) >> 16 == 0) return kUpdate16;
    if (skipped < 2 && (ip ^ last_ip) >> 32 == 0) return kUpdate32;
    if (skipped < 3 && (ip >> 47 == 0 || ~ip >> 47 == 0)) return kSignExtended48;
    return skipped < 4 && (ip ^ last_ip) >> 48 == 0 ? kUpdate48 : kFull;
}

}  // namespace

void PacketWriter::transfer(Cursor& out, std::uint64_t target) {
    if ((forms_ & kDeferredTips) != 0 && bit_count_ != 0 && deferred_count_ < deferred_.size()) {
        deferred_[deferred_count_++] = target;
    } else {
        write_ip(out, kTip, target);
    }
}

void PacketWriter::call(std::uint64_t return_address) {
    if ((forms_ & kCompressedReturns) == 0) return;
    calls_[++newest_call_ % calls_.size()] = return_address;
    if (call_count_ < calls_.size()) ++call_count_;
}

void PacketWriter::return_to(Cursor& out, std::uint64_t target) {
    if (call_count_ != 0 && calls_[newest_call_-- % calls_.size()] == target) {
        --call_count_;
        add_bit(out, true);
        return;
    }
    // Decoders differ on whether such a return pops a call. Nor is its TIP ever deferred.
    forget_calls();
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
    forget_calls();
}

void PacketWriter::enter_kernel(Cursor& out) {
    flush(out);
    write(out, kTipPgd, 1);
    enabled_ = false;
}

void PacketWriter::interrupt(Cursor& out, std::uint64_t ip) {
    if ((forms_ & kPebsAndEvents) != 0) write_page_fault(out);
    write_ip(out, kFup, ip);
    enter_kernel(out);
}

void PacketWriter::overflow(Cursor& out) {
    flush(out);
    write(out, kOverflow, 2);
    last_ip_ = 0;
    enabled_ = false;
    forget_calls();
}

void PacketWriter::stamp(Cursor& out, std::uint64_t time) {
    flush(out);
    write(out, time << 8 | kTscOpcode, 8);
}

void PacketWriter::synchronise(Cursor& out, std::uint64_t ip, std::uint64_t time) {
    flush(out);
    since_psb_ = 0;
    forget_calls();
    last_ip_ = 0;
    synchronised_ = true;
    mode_known_ = enabled_;
    write(out, kHalfPsb, 8);
    write(out, kHalfPsb, 8);
    if (time != 0) stamp(out, time);
    if (enabled_) {
        write(out, kModeExec64, 2);
        write_ip(out, kFup, ip);
    }
    write(out, kPsbEnd, 2);
}

void PacketWriter::write_ip(Cursor& out, std::uint8_t opcode, std::uint64_t ip) {
    flush(out);
    const IpForm form = form_for(ip, last_ip_, (forms_ & kEveryIpForm) != 0 ? choose(kIpForms) : 0);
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
