/// The parts of PacketWriter that only its optional forms need.
#include <utility>

#include "tracer/encode/opcodes.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz::encode {
namespace {

constexpr unsigned kBitsInLongTnt = 47;

struct Aside {
    std::uint64_t bytes;
    unsigned size;
};
constexpr std::array<Aside, 10> kAsidePackets{{
    {0, 1},                      // PAD
    {0, 7},                      // PAD
    {0x0012'3456'7800'0019, 8},  // TSC
    {0x0759, 2},                 // MTC
    {0x2b, 1},                   // CYC
    {0x02'83'2f, 3},             // CYC
    {0x0020'0302, 4},            // CBR
    {0x0000'1234'5600'4302, 8},  // PIP
    {0x6202'0000'2202, 6},       // PWRE, EXSTOP
    {0x01'00'a202, 7},           // PWRX
}};

/// The rest come from the kernel, and so only while tracing is off.
constexpr unsigned kAsidesInUserCode = 7;

}  // namespace

void PacketWriter::add_bit(Cursor& out, bool taken) {
    bits_ = bits_ << 1 | (taken ? 1 : 0);
    if (++bit_count_ == ((forms_ & kLongTnt) != 0 ? kBitsInLongTnt : kBitsInShortTnt))
        flush_any_form(out);
}

void PacketWriter::flush_any_form(Cursor& out) {
    if (bit_count_ <= kBitsInShortTnt) {
        flush_short_tnt(out);
    } else {
        const std::uint64_t stop_bit = std::uint64_t{1} << std::exchange(bit_count_, 0);
        write(out, (stop_bit | std::exchange(bits_, 0)) << 16 | kLongTntOpcode, 8);
    }
    const unsigned deferred = std::exchange(deferred_count_, 0);
    for (unsigned i = 0; i < deferred; ++i) write_ip(out, kTip, deferred_[i]);
}

void PacketWriter::write_aside(Cursor& out, std::uint64_t ip) {
    if ((forms_ & kAsides) != 0 && choose(4) == 0) {
        const Aside aside =
            kAsidePackets[choose(enabled_ ? kAsidesInUserCode : kAsidePackets.size())];
        write(out, aside.bytes, aside.size);
    }
    if ((forms_ & kTransactions) != 0 && enabled_ && choose(64) == 0) {
        flush_any_form(out);
        in_transaction_ = !in_transaction_;
        write(out, in_transaction_ ? kModeInTransaction : kModeCommitted, 2);
        write_ip(out, kFup, ip);
    }
    if ((forms_ & (kPebsAndEvents | kTriggers)) != 0 && choose(8) == 0) write_note(out, ip);
}

/// A number below `count`. The sequence is the same for every stream.
unsigned PacketWriter::choose(unsigned count) {
    choices_ = (choices_ * 1664525) + 1013904223;
    return (choices_ >> 16) % count;
}

}  // namespace branchfuzz::encode
