/// The packets of PEBS, event tracing and triggers, for PacketWriter's optional forms.
#include "tracer/encode/opcodes.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz::encode {
namespace {

constexpr std::uint64_t kHasFup = 0x80;
/// As data it means nothing, but it reads as branches and addresses to a decoder that is misled.
constexpr std::uint64_t kNoteData = 0x8202'1d4d'04fe'2d0c;

}  // namespace

void PacketWriter::write_note(Cursor& out, std::uint64_t ip) {
    const unsigned choice = choose(3);
    if ((forms_ & (choice == 0 ? kTriggers : kPebsAndEvents)) == 0) return;
    flush_any_form(out);
    bool has_fup = choose(2) == 0;
    const std::uint64_t flag = has_fup ? kHasFup : 0;
    if (choice == 0) {
        constexpr std::uint64_t kHasCount = 0x40;
        const bool has_count = has_fup || choose(2) == 0;
        write(out, 0x1d'00'00 | (flag | (has_count ? kHasCount : 0)) << 8 | kTrig,
              has_count ? 5 : 3);
    } else if (choice == 1) {
        write_pebs_block(out);
        write(out, flag << 8 | kBep, 2);
    } else if (has_fup) {
        constexpr std::uint64_t kIret = 2;
        write(out, (flag | kIret) << 16 | kCfe, 4);
    } else {
        constexpr std::uint64_t kInterruptsOn = 0x0400;
        write(out, kModeExec64 | (choose(2) == 0 ? kInterruptsOn : 0), 2);
        has_fup = true;
    }
    // While tracing is off the CPU is elsewhere, and the next address is compressed against that.
    if (has_fup)
        write_ip(out, kFup, enabled_ ? ip : ip ^ (std::uint64_t{0x10} << (16 * choose(3))));
}

void PacketWriter::write_pebs_block(Cursor& out) {
    constexpr std::uint64_t kRegisters = 1;
    constexpr std::uint64_t kHasShortItems = 0x80;
    const bool is_short = choose(2) == 0;
    write(out, (kRegisters | (is_short ? kHasShortItems : 0)) << 16 | kBbp, 3);
    for (unsigned items = choose(3); items > 0; --items) {
        write(out, choose(18) << 3 | kBip, 1);
        write(out, kNoteData, is_short ? 4 : 8);
        if (choose(2) == 0) write(out, 0, 1);
    }
}

void PacketWriter::write_page_fault(Cursor& out) {
    constexpr std::uint64_t kInterrupt = 1;
    constexpr std::uint64_t kVector = 14;
    flush_any_form(out);
    write(out, kEvd, 3);
    write(out, kNoteData, 8);
    write(out, kVector << 24 | kInterrupt << 16 | kCfe, 4);
}

}  // namespace branchfuzz::encode
