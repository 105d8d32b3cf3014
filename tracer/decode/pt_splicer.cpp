#include "tracer/decode/pt_splicer.h"

#include <utility>

namespace branchfuzz {
namespace {

/// Beyond this the tail is parsed, and not kept in the hope of a PSB.
constexpr std::size_t kLongestTail = 1 << 20;

}  // namespace

void PtSplicer::feed(ByteView bytes, const Output& output) {
    if (bytes.empty()) return;
    if (part_started_) {
        output(bytes);
        remember(bytes);
    } else {
        tail_.insert(tail_.end(), bytes.begin(), bytes.end());
        start_part(output);
    }
}

void PtSplicer::cut() {
    catch_up();
    if (!tail_.empty()) context_known_ = false;
    tail_.clear();
    part_started_ = psb_written_ = false;
}

void PtSplicer::lose_context() {
    tail_.clear();
    context_known_ = part_started_ = psb_written_ = false;
}

void PtSplicer::remember(ByteView bytes) {
    if (const std::size_t psb = find_last_psb(bytes); psb < bytes.size()) {
        tail_.clear();
        bytes = bytes.subspan(psb);
    }
    tail_.insert(tail_.end(), bytes.begin(), bytes.end());
    if (tail_.size() > kLongestTail) catch_up();
}

/// Takes the tail's whole packets into the context.
void PtSplicer::catch_up() {
    ByteView rest = tail_;
    while (!rest.empty()) {
        const PtPacket packet = context_.parse(rest);
        if (packet.kind == PacketKind::incomplete) break;
        if (packet.kind == PacketKind::invalid) {
            context_known_ = false;
            rest = rest.subspan(find_psb(rest));
            continue;
        }
        context_known_ = context_known_ || packet.kind == PacketKind::psb;
        context_.take(packet);
        rest = rest.subspan(packet.size);
    }
    tail_.erase(tail_.begin(), tail_.end() - static_cast<long>(rest.size()));
}

/// Goes through the tail until the part has started. If only a PSB can start it, the decoder is
/// left to find that, and to report the gap.
void PtSplicer::start_part(const Output& output) {
    Bytes start;
    ByteView rest = tail_;
    while (!rest.empty() && !part_started_) {
        const PtPacket packet = context_.parse(rest);
        if (packet.kind == PacketKind::incomplete) break;
        part_started_ = !context_known_ || packet.kind == PacketKind::psb || packet.is_broken();
        if (part_started_) break;

        if (!std::exchange(psb_written_, true)) append_empty_psb(start);
        const std::optional<std::uint64_t> ip = context_.take(packet);
        if (ip && (packet.kind == PacketKind::tip_enable || packet.kind == PacketKind::tip)) {
            append_enable(start, *ip, context_.mode);
            part_started_ = true;
        } else if (packet.is_aside() || packet.kind == PacketKind::overflow) {
            start.insert(start.end(), rest.begin(), rest.begin() + packet.size);
            part_started_ = packet.kind == PacketKind::overflow;
        }
        rest = rest.subspan(packet.size);
    }
    output(start);
    tail_.erase(tail_.begin(), tail_.end() - static_cast<long>(rest.size()));
    if (!part_started_) return;
    output(tail_);
    remember(std::exchange(tail_, {}));
}

}  // namespace branchfuzz
