#include "tracer/decode/pt_counter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace branchfuzz {

using Kind = PtPacket::Kind;
using StopKind = FlowStop::Kind;

void PtCounter::feed(ByteView bytes) {
    while (!carried_.empty() && !bytes.empty()) {
        carried_.push_back(bytes.front());
        bytes = bytes.subspan(1);
        carried_.erase(carried_.begin(), carried_.begin() + static_cast<long>(decode(carried_)));
    }
    const ByteView rest = bytes.subspan(decode(bytes));
    carried_.insert(carried_.end(), rest.begin(), rest.end());
}

void PtCounter::insert(const Event& event) {
    if (event.kind != Event::Kind::gap) return;
    carried_.clear();
    lose_track();
}

void PtCounter::set_layout(const CodeLayout& layout) {
    constexpr std::size_t kMostRemembered = 16;
    constexpr std::uint32_t kMostNumbers = 1U << 24;
    if (layout_count_ + 1 == kMostNumbers) {
        std::ranges::fill(transfers_, Transfer{});
        layouts_.clear();
        layout_count_ = 0;
    }
    auto known =
        std::ranges::find(layouts_, layout, [](const auto& entry) -> auto& { return entry.first; });
    if (known == layouts_.end()) {
        if (layouts_.size() == kMostRemembered) layouts_.pop_back();
        known = layouts_.emplace(layouts_.end(), layout, ++layout_count_);
    }
    std::rotate(layouts_.begin(), known, known + 1);
}

std::size_t PtCounter::finish() {
    if (stream_.synchronised && (!carried_.empty() || stream_.waiting_bits != 1)) ++gaps_;
    counts_.resize(graph_.edges().size());
    for (const std::uint32_t index : touched_paths_) {
        FlowGraph::Path& path = graph_.paths()[index];
        for (std::uint32_t i = 0; i < path.length; ++i) counts_[path.edges[i]] += path.count;
        path.count = 0;
    }
    touched_paths_.clear();
    carried_.clear();
    stream_ = {};
    return std::exchange(gaps_, 0);
}

void PtCounter::clear_counts() {
    std::ranges::fill(counts_, 0);
}

/// Returns how many bytes it used. The rest may be the start of a packet.
std::size_t PtCounter::decode(ByteView bytes) {
    std::size_t at = 0;
    while (at < bytes.size()) {
        if (!stream_.synchronised) {
            const std::size_t psb = at + find_psb(bytes.subspan(at));
            if (psb == bytes.size())
                return bytes.size() - std::min(bytes.size() - at, kPsbSize - 1);
            at = psb;
        } else if (stream_.is_plain()) {
            at = run_built_steps(bytes, at);
        }
        const PtPacket packet = parse_pt_packet(bytes.subspan(at));
        if (packet.kind == Kind::incomplete) break;
        apply(packet);
        at += std::max<std::size_t>(packet.size, 1);
    }
    return at;
}

inline PtCounter::Transfer& PtCounter::transfer_slot(State state, std::uint64_t ip) {
    return transfers_[((ip ^ std::uint64_t{state} << 20) * 0x9e3779b97f4a7c15) >>
                      (64 - kTransferBits)];
}

/// The hot loop: packets whose steps are built. Returns where it met any other.
std::size_t PtCounter::run_built_steps(ByteView bytes, std::size_t at) {
    const FlowGraph::Step* const steps = graph_.steps();
    FlowGraph::Path* const paths = graph_.paths().data();
    const std::uint32_t layout = layouts_.front().second << 8;
    State state = stream_.state;
    std::uint64_t last_ip = stream_.last_ip;
    while (at + sizeof last_ip < bytes.size()) {
        const std::uint8_t header = bytes[at];
        FlowGraph::Step step;
        if ((header & 1) == 0) {
            // Padding and extended packets index the first two steps, which are never built.
            step = steps[state + (header >> 1)];
            if (step.path == 0) break;
            ++at;
        } else {
            // Only IP packets with an address have transfers, so no other packet can match one.
            std::uint64_t payload = 0;
            std::memcpy(&payload, &bytes[at + 1], sizeof payload);
            const IpForm& form = ip_form_of(header);
            const std::uint64_t ip = form.expand(payload, last_ip);
            const Transfer& known = transfer_slot(state, ip);
            if (known.ip != ip || known.state != state || form.mask == 0 ||
                known.context != (layout | (header & kIpOpcodeMask))) {
                break;
            }
            step = known.step;
            last_ip = ip;
            at += 1 + form.size;
        }
        if (paths[step.path].count++ == 0) touched_paths_.push_back(step.path);
        state = step.next;
    }
    stream_.state = state;
    stream_.last_ip = last_ip;
    return at;
}

void PtCounter::apply(const PtPacket& packet) {
    switch (packet.kind) {
        case Kind::tnt:
            // This one takes the slow way, and those after it the step.
            if (packet.size == 1) graph_.build_step(stream_.state, packet.payload);
            if (stream_.waiting_bits == 1) {
                apply_tnt(packet.payload);
            } else {
                lose_track();
            }
            break;
        case Kind::tip:
        case Kind::tip_enable:
        case Kind::tip_disable:
        case Kind::fup: apply_ip(packet); break;
        case Kind::psb:
            stream_.synchronised = true;
            stream_.in_psb = true;
            stream_.last_ip = 0;
            break;
        case Kind::psb_end: stream_.in_psb = false; break;
        case Kind::overflow:
            ++gaps_;
            stream_ = {.synchronised = true, .after_overflow = true};
            break;
        case Kind::claims_fup: stream_.fup_is_claimed = !stream_.in_psb; break;
        case Kind::no_flow:
        case Kind::incomplete: break;
        case Kind::invalid: lose_track(); break;
    }
}

void PtCounter::apply_tnt(std::uint64_t bits) {
    while (bits != 1 && graph_.stop_of(stream_.state).kind == StopKind::conditional) {
        const std::uint64_t oldest = std::bit_floor(bits) >> 1;
        take(graph_.follow(stream_.state, (bits & oldest) != 0));
        bits = (bits & (oldest - 1)) | oldest;
    }
    stream_.waiting_bits = bits;
    if (bits != 1 && graph_.stop_of(stream_.state).kind == StopKind::other) lose_track();
}

void PtCounter::apply_ip(const PtPacket& packet) {
    const std::optional<std::uint64_t> ip = packet.ip(stream_.last_ip);
    stream_.last_ip = ip.value_or(stream_.last_ip);
    const Location target = ip ? layouts_.front().first.locate(RuntimeAddress{*ip}) : Location{};
    const bool resumes = std::exchange(stream_.after_overflow, false);

    if (packet.kind == Kind::fup) {
        if (stream_.in_psb || resumes) {
            stream_.state = graph_.state_at(target);
        } else {
            stream_.interrupted = !std::exchange(stream_.fup_is_claimed, false);
        }
        return;
    }
    const State from = stream_.state;
    if (std::exchange(stream_.interrupted, false) || !ip) {
        stream_.state =
            packet.kind == Kind::tip_disable ? FlowGraph::kNowhere : graph_.state_at(target);
    } else if (const std::optional<FlowGraph::Step> step = step_to(target, packet.kind)) {
        const std::uint32_t context =
            layouts_.front().second << 8 | (packet.header & kIpOpcodeMask);
        transfer_slot(from, *ip) = {*ip, from, context, *step};
        if (graph_.paths()[step->path].count++ == 0) touched_paths_.push_back(step->path);
        stream_.state = step->next;
    } else {
        lose_track();
    }
    if (stream_.waiting_bits != 1) apply_tnt(stream_.waiting_bits);
}

/// Nothing if the code cannot have made this packet.
std::optional<FlowGraph::Step> PtCounter::step_to(Location target, Kind kind) {
    const State from = stream_.state;
    const StopKind stop = kind == Kind::tip_enable ? StopKind::other : graph_.stop_of(from).kind;
    const bool disables = kind == Kind::tip_disable;
    std::uint32_t path = FlowGraph::kEmptyPath;
    if (stop == StopKind::indirect) path = graph_.path_of(graph_.follow(from, target).edge);
    if (stop == StopKind::conditional) {
        // A conditional branch that leaves the traced range has a TIP.PGD in place of its bit.
        if (!disables) return std::nullopt;
        path = graph_.path_of(graph_.follow(from, true).edge);
    }
    return FlowGraph::Step{disables ? FlowGraph::kNowhere : graph_.state_at(target), path};
}

void PtCounter::take(FlowGraph::Move move) {
    if (move.edge >= counts_.size()) counts_.resize(graph_.edges().size());
    ++counts_[move.edge];
    stream_.state = move.next;
}

void PtCounter::lose_track() {
    ++gaps_;
    stream_ = {};
}

}  // namespace branchfuzz
