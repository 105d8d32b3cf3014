#include "engine/capture/flows.h"

#include "engine/edit/message_list.h"

namespace branchfuzz::capture {

/// Null if the packet is of no conversation with the port.
Flows::Flow* Flows::flow_of(const Packet& packet, bool& is_from_client) {
    if (packet.is_tcp != filter_.is_tcp) return nullptr;
    // Where both use the port, the first to speak is the client.
    is_from_client =
        packet.to.port == filter_.port && !positions_.contains({packet.to, packet.from});
    if (!is_from_client && packet.from.port != filter_.port) return nullptr;
    const auto key =
        is_from_client ? std::pair(packet.from, packet.to) : std::pair(packet.to, packet.from);

    const auto known = positions_.find(key);
    const bool opens = (packet.flags & (Packet::syn | Packet::ack)) == Packet::syn;
    if (known != positions_.end() && (!opens || flows_[known->second].opening == packet.sequence))
        return &flows_[known->second];
    if (flows_.size() == kMostConversations) {
        has_too_many_ = true;
        if (known != positions_.end()) positions_.erase(known);
        return nullptr;
    }
    positions_[key] = flows_.size();
    return &flows_.emplace_back(Flow{opens ? std::optional(packet.sequence) : std::nullopt});
}

void Flows::add(const Packet& packet) {
    bool is_from_client = false;
    Flow* const flow = flow_of(packet, is_from_client);
    if (flow == nullptr) return;
    if ((packet.flags & (Packet::fin | Packet::reset)) != 0) flow->is_closed = true;
    if (is_from_client == filter_.takes_server_side) {
        if (!packet.payload.empty() && !flow->pieces.empty())
            flow->pieces.rbegin()->second.ends_message = true;
        return;
    }
    if (packet.is_cut) flow->is_incomplete = true;
    packet.is_tcp ? add_segment(*flow, packet) : keep(*flow, flow->end++, packet.payload, true);
}

void Flows::add_segment(Flow& flow, const Packet& packet) {
    const bool is_syn = (packet.flags & Packet::syn) != 0;
    const std::uint32_t sequence = packet.sequence + (is_syn ? 1 : 0);
    if (!flow.base) flow.has_start = is_syn;
    flow.base = flow.base.value_or(sequence);
    const std::int64_t offset = static_cast<std::int32_t>(sequence - *flow.base);
    if ((packet.flags & Packet::fin) != 0) flow.end = offset + std::ssize(packet.payload);
    if (!packet.payload.empty() && (packet.flags & Packet::reset) == 0)
        keep(flow, offset, packet.payload, (packet.flags & Packet::push) != 0);
}

void Flows::keep(Flow& flow, std::int64_t offset, ByteView bytes, bool ends_message) {
    // About what a piece takes besides its bytes.
    constexpr std::size_t kOverhead = 96;
    if (bytes_ + kOverhead + bytes.size() > kMostBytes) flow.is_over_limit = true;
    if (flow.is_over_limit) return;
    const auto [place, is_new] = flow.pieces.try_emplace(offset);
    if (!is_new && place->second.bytes.size() >= bytes.size()) return;
    bytes_ += kOverhead + bytes.size();
    place->second = {{bytes.begin(), bytes.end()}, ends_message};
}

/// Nothing if there is a gap.
std::optional<Bytes> Flows::assemble(const Flow& flow) const {
    std::vector<Mutant> messages;
    bool has_ended = true;
    std::int64_t next = flow.has_start || flow.pieces.empty() ? 0 : flow.pieces.begin()->first;
    for (const auto& [offset, piece] : flow.pieces) {
        if (offset > next) return std::nullopt;
        // A segment that was sent again may overlap others.
        const std::int64_t end = filter_.is_tcp ? offset + std::ssize(piece.bytes) : offset + 1;
        if (end <= next) continue;
        if (std::exchange(has_ended, piece.ends_message)) messages.emplace_back();
        Bytes& message = messages.back().data;
        message.insert(message.end(), piece.bytes.begin() + (next - offset), piece.bytes.end());
        next = end;
    }
    if (next < flow.end) return std::nullopt;
    return join_messages(messages).data;
}

Conversations Flows::finish(bool is_cut) const {
    Conversations found{.over_limit = has_too_many_ ? 1U : 0U};
    for (const Flow& flow : flows_) {
        std::optional<Bytes> input = assemble(flow);
        if (flow.is_over_limit) {
            ++found.over_limit;
        } else if (!input || flow.is_incomplete || (is_cut && filter_.is_tcp && !flow.is_closed)) {
            ++found.incomplete;
        } else if (!input->empty()) {
            found.whole.push_back(std::move(*input));
        }
    }
    return found;
}

}  // namespace branchfuzz::capture
