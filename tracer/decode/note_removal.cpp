#include "tracer/decode/note_removal.h"

#include <algorithm>
#include <cstring>

#include "tracer/decode/pt_packet.h"

namespace branchfuzz {
namespace {

/// The next address is compressed against a note's, so without that it needs more bytes. It gets
/// those of the note's FUP, and the packets between the two move up.
class NoteRemover {
public:
    explicit NoteRemover(std::span<std::uint8_t> trace) : trace_(trace) {}

    void run() {
        while (read_ < trace_.size()) {
            const ByteView rest = trace_.subspan(read_);
            const PtPacket packet = context_.parse(rest);
            if (packet.is_broken()) {
                pad_to(read_);
                written_ = read_ += find_psb(rest);
                continue;
            }
            follow_modes(packet);
            rewrite(packet, context_.take(packet));
            read_ += packet.size;
        }
        pad_to(read_);
    }

private:
    void rewrite(const PtPacket& packet, std::optional<std::uint64_t> ip) {
        if (packet.is_note()) {
            if (!ip) pad_to(written_ + packet.size);
        } else if (written_ == read_) {
            written_ += packet.size;
        } else if (ip) {
            write_address(packet.header & kIpOpcodeMask, *ip, read_ + packet.size);
        } else {
            if (packet.kind == PacketKind::psb || packet.kind == PacketKind::overflow)
                pad_to(read_);
            std::memmove(&trace_[written_], &trace_[read_], packet.size);
            written_ += packet.size;
        }
    }

    /// Where there is no room for all 64 bits, neither of the two packets had more than 32.
    void write_address(std::uint8_t opcode, std::uint64_t ip, std::size_t end) {
        const std::uint8_t header =
            opcode | (end - written_ > sizeof ip ? kFullIpForm : kLow32IpForm);
        const std::size_t size = ip_form_of(header).size;
        pad_to(end - 1 - size);
        trace_[written_] = header;
        std::memcpy(&trace_[written_ + 1], &ip, size);
        written_ = end;
    }

    /// libipt holds every MODE.Exec back for the next TIP. One that only tells of the interrupt
    /// flag must go; but while tracing is off the newest stays, since TIP.PGE need not repeat it.
    void follow_modes(const PtPacket& packet) {
        const PacketKind kind = packet.kind;
        const bool is_new_mode = kind == PacketKind::mode && !in_psb_;
        if (unbound_mode_ && (is_new_mode || (kind == PacketKind::note_address && is_tracing_))) {
            std::fill_n(&trace_[*unbound_mode_], 2, 0);
            unbound_mode_.reset();
        }
        if (is_new_mode) unbound_mode_ = written_;
        if (kind == PacketKind::psb_end) in_psb_ = false;
        if (kind == PacketKind::overflow || kind == PacketKind::psb) {
            in_psb_ = kind == PacketKind::psb;
            is_tracing_ = false;
        }
        if (kind >= PacketKind::tip && kind <= PacketKind::fup) {
            is_tracing_ = kind != PacketKind::tip_disable;
            unbound_mode_.reset();
        }
    }

    void pad_to(std::size_t end) {
        std::ranges::fill(trace_.subspan(written_, end - written_), 0);
        written_ = end;
    }

    std::span<std::uint8_t> trace_;
    std::size_t read_ = 0;
    std::size_t written_ = 0;
    PtContext context_;
    bool in_psb_ = false;
    bool is_tracing_ = false;
    /// Where a MODE.Exec has been written that no IP packet has followed.
    std::optional<std::size_t> unbound_mode_;
};

}  // namespace

void remove_notes(std::span<std::uint8_t> trace) {
    NoteRemover(trace).run();
}

}  // namespace branchfuzz
