#include "tracer/decode/pt_walker.h"

#include <bit>
#include <cstring>
#include <utility>

#include "tracer/decode/pt_decoder.h"

namespace branchfuzz {
namespace {

using Step = FlowGraph::Step;

constexpr unsigned kNoBits = FlowGraph::kNoBits;

std::uint64_t load_word(const std::uint8_t* at) {
    std::uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    return word;
}

/// How many of the next seven bytes are `byte`, in a row.
std::size_t repeats_of(std::uint8_t byte, const std::uint8_t* at) {
    const std::uint64_t differences = load_word(at) ^ (byte * std::uint64_t{0x0101'0101'0101'0101});
    return std::countr_zero(differences | std::uint64_t{1} << 56) / 8;
}

/// Returns `state`, but where `guess` is right the CPU need not wait to know that. Each step's load
/// depends on the one before, and this cuts the chain at every address.
FlowGraph::State by_guess(FlowGraph::State& guess, FlowGraph::State state) {
    FlowGraph::State result = guess;
    FlowGraph::State difference = result ^ state;
    // Otherwise the compiler sees that the two are equal, and takes either.
    asm("" : "+r"(difference));
    if (difference != 0) [[unlikely]]
        result = guess = state;
    return result;
}

}  // namespace

inline unsigned PtWalker::CallStack::apply(const FlowGraph& graph, std::uint32_t path) {
    const FlowGraph::Effect effect = graph.effects()[path];
    if (effect.pops) pop();
    for (unsigned i = 0; i < effect.pushes; ++i) push(graph.pushed()[effect.first_push + i]);
    return effect.returns_with;
}

PtWalker::Walk PtWalker::walk(ByteView piece, std::size_t start) {
    piece_ = piece;
    at_ = start + kPsbSize;
    stream_ = {.context = {.is_synchronising = true}};
    gaps_.clear();
    if (graph_.tracks_calls()) calls_ = {};

    Walk walk;
    while (true) {
        if (!stream_.in_psb && !stream_.fup_is_claimed && stream_.bits == kNoBits &&
            stream_.context.is_plain()) {
            run_built_steps();
            if (graph_.tracks_calls() && !take_bits()) return walk;
        }
        while (piece.data()[at_] == 0) at_ += repeats_of(0, piece.data() + at_);
        if (at_ >= piece.size()) break;
        const PtPacket packet = stream_.context.parse(piece.subspan(at_));
        if (packet.kind == PacketKind::psb) break;
        at_ += packet.size;
        if (packet.is_aside()) continue;
        if (!apply(packet)) return walk;
        if (packet.kind == PacketKind::psb_end) walk.first = stream_.state;
    }
    walk.complete = !graph_.awaits_tip(stream_.state);
    walk.end = std::min(at_, piece.size());
    walk.last = stream_.state;
    return walk;
}

bool PtWalker::learn_to_track_calls() {
    if (!graph_.needs_calls()) return false;
    graph_.track_calls();
    transfers_.clear();
    return true;
}

void PtWalker::make_tables() {
    if (graph_.has_tables()) return;
    graph_.make_tables();
    transfers_.make_large();
}

void PtWalker::run_built_steps() {
    if (graph_.has_tables()) {
        graph_.tracks_calls() ? run_built_steps<true, true>() : run_built_steps<true, false>();
    } else {
        graph_.tracks_calls() ? run_built_steps<false, true>() : run_built_steps<false, false>();
    }
}

/// The hot loop: padding, and packets whose steps are built. It stops before any other packet, or
/// at a landing whose step is not.
template <bool kHasTables, bool kTracksCalls>
// NOLINTNEXTLINE(readability-function-cognitive-complexity): its state must stay in registers
void PtWalker::run_built_steps() {
    const TransferCache::Entry* const transfers = transfers_.entries();
    State* const guesses = transfers_.guesses();
    const std::uint64_t context = transfers_.context(stream_.context.mode);
    const std::uint8_t* const end = piece_.data() + piece_.size();
    const std::uint8_t* at = piece_.data() + at_;
    const StepCounts::Cursor counts = counts_.cursor();
    std::size_t state = stream_.state;
    std::size_t path = stream_.last_path;
    std::uint64_t last_ip = stream_.context.last_ip;
    const auto take_step = [&](const Step& step, std::uint32_t times = 1) {
        state = step.next;
        path = step.path;
        counts.count(path, times);
    };
    const auto take_ip = [&](std::uint8_t header,
                             const IpForm& form) __attribute__((always_inline)) {
        // Only IP packets with an address have entries, so no other packet can match one.
        const std::uint64_t ip = form.expand(load_word(at + 1), last_ip);
        const TransferCache::Entry* known =
            TransferCache::find(transfers, kHasTables, state,
                                TransferCache::key_of(state, header & kIpOpcodeMask, context), ip);
        if (known == nullptr || form.mask == 0 || form.size >= end - at) return false;
        take_step(known->step);
        if constexpr (kHasTables) state = by_guess(TransferCache::guess(guesses, ip), state);
        last_ip = ip;
        at += 1 + form.size;
        return true;
    };
    while (true) {
        const std::uint8_t header = *at;
        if (header == 0) {
            at += repeats_of(0, at);
            continue;
        }
        if ((header & 1) == 0) {
            // An extended packet indexes the step for no bits. Only a landing has that built, and a
            // landing is never the state here.
            const Step step = graph_.built_step<kHasTables>(state, header >> 1);
            if (step.path == 0) break;
            // A short loop gives the same packet over and over.
            if (!kTracksCalls && step.next == state) [[unlikely]] {
                const std::size_t times = repeats_of(header, at);
                take_step(step, times);
                at += times;
                continue;
            }
            take_step(step);
            ++at;
        } else {
            // With a branch for each usual form, the next packet need not wait for this one's size.
            const bool is_taken = header >> 5 == 2   ? take_ip(header, ip_form_of(2 << 5))
                                  : header >> 5 == 1 ? take_ip(header, ip_form_of(1 << 5))
                                                     : take_ip(header, ip_form_of(header));
            if (!is_taken) break;
        }
        if constexpr (kTracksCalls) {
            unsigned bits = 0;
            while ((bits = calls_.apply(graph_, path)) != 0) {
                state = calls_.pop();
                const Step step = graph_.built_step<kHasTables>(state, bits);
                if (step.path == 0) break;
                take_step(step);
            }
            if (bits == 0) continue;
            stream_.bits = bits;
            if (state == FlowGraph::kOff) state = FlowGraph::kLostCall;
            break;
        }
    }
    at_ = at - piece_.data();
    stream_.state = state;
    stream_.last_path = path;
    stream_.context.last_ip = last_ip;
}

/// False if the packet cannot be followed.
bool PtWalker::apply(const PtPacket& packet) {
    const std::optional<std::uint64_t> ip = stream_.context.take(packet);
    switch (packet.kind) {
        case PacketKind::tnt:
            if (graph_.awaits_tip(stream_.state)) return false;
            stream_.bits = packet.payload;
            return take_bits();
        case PacketKind::tip:
        case PacketKind::tip_enable: return ip && on_tip(*ip, packet) && take_bits();
        case PacketKind::tip_disable:
            if (ip) return on_tip(*ip, packet);
            return !graph_.awaits_tip(std::exchange(stream_.state, FlowGraph::kOff));
        case PacketKind::fup: return ip && on_fup(*ip, packet);
        case PacketKind::psb_end:
            if (stream_.state == FlowGraph::kStarting) stream_.state = FlowGraph::kOff;
            return std::exchange(stream_.in_psb, false);
        case PacketKind::overflow: on_overflow(); return true;
        case PacketKind::claims_fup:
            stream_.fup_is_claimed = !stream_.in_psb && stream_.state != FlowGraph::kOff &&
                                     stream_.state != FlowGraph::kStarting;
            return true;
        default: return !packet.is_broken();
    }
}

/// Takes the stream's bits, six at a time, until none is left or a TIP is needed.
bool PtWalker::take_bits() {
    constexpr int kBitsInStep = 6;
    while (true) {
        if (stream_.state == FlowGraph::kLostCall) {
            add_gap(Gap::Cause::mismatch);
            stream_.state = FlowGraph::kBlind;
        }
        if (stream_.bits == kNoBits && !graph_.is_landing(stream_.state)) return true;
        if (graph_.awaits_tip(stream_.state)) return true;

        const int later =
            std::max(static_cast<int>(std::bit_width(stream_.bits)) - 1 - kBitsInStep, 0);
        const std::optional<Step> step = graph_.step(stream_.state, stream_.bits >> later);
        if (!step) return false;
        const std::uint64_t stop_bit = std::uint64_t{1} << later;
        stream_.bits = (stream_.bits & (stop_bit - 1)) | stop_bit;
        take(*step);
    }
}

void PtWalker::take(Step step) {
    counts_.cursor().count(step.path);
    stream_.state = step.next;
    stream_.last_path = step.path;
    const std::uint64_t left = graph_.tracks_calls() ? calls_.apply(graph_, step.path) : 0;
    if (left == 0) return;
    const State landing = calls_.pop();
    stream_.state = landing == FlowGraph::kOff ? FlowGraph::kLostCall : landing;
    // The bits that the step left go before those that it never saw.
    const std::uint64_t stop_bit = std::bit_floor(stream_.bits);
    stream_.bits = (left * stop_bit) | (stream_.bits ^ stop_bit);
}

bool PtWalker::on_fup(std::uint64_t ip, const PtPacket& packet) {
    if (std::exchange(stream_.fup_is_claimed, false) || stream_.state == FlowGraph::kBlind)
        return true;
    if (stream_.state == FlowGraph::kStarting) {
        // Erratum BDM70: tracing is off, whatever the FUP says.
        PtContext ahead = stream_.context;
        const bool is_off = stream_.in_psb && next_flow_packet(piece_.subspan(at_), ahead).kind ==
                                                  PacketKind::tip_enable;
        return is_off || transfer(ip, packet, false);
    }

    // An interrupt, before the instruction at `ip`. What the state took for done from there on is
    // taken back, and comes again when execution goes on.
    const std::optional<Spot> spot = spot_at(ip);
    if (!spot) return false;
    const FlowGraph::Run run = graph_.run_from(*spot);
    if (run.state != stream_.state) return false;
    for (std::uint32_t i = 0; graph_.tracks_calls() && i < run.calls; ++i) calls_.pop();
    if (spot->covered && tally_.counts_arrivals())
        counts_.retract(tally_.slot_of({{}, spot->location}));
    stream_.state = FlowGraph::kInterrupted;
    stream_.interrupted_at = ip;
    return true;
}

bool PtWalker::on_tip(std::uint64_t ip, const PtPacket& packet) {
    const State from = stream_.state;
    const bool is_off = from == FlowGraph::kOff || from == FlowGraph::kStarting;
    if (stream_.in_psb || stream_.fup_is_claimed) return false;
    if (from == FlowGraph::kBlind) {
        if (packet.kind == PacketKind::tip && quirks_.defers_tips) return true;
    } else if (is_off != (packet.kind == PacketKind::tip_enable)) {
        return false;
    }
    if (!graph_.tracks_calls() || packet.kind != PacketKind::tip_enable)
        return transfer(ip, packet, true);

    // A call that left the filter has returned.
    const State landing = calls_.landings[calls_.top];
    if (ip != std::exchange(stream_.interrupted_at, 0) && spot_at(ip) == graph_.spot_of(landing))
        calls_.pop();
    return transfer(ip, packet, false);
}

/// `is_constant` says that the packet does no more than its step, so the hot loop may take it.
bool PtWalker::transfer(std::uint64_t ip, const PtPacket& packet, bool is_constant) {
    const State from = stream_.state;
    const bool disables = packet.kind == PacketKind::tip_disable;
    const std::optional<Spot> code = disables ? std::nullopt : spot_at(ip);
    const std::optional<Step> step =
        graph_.transfer(from, {layout().locate(RuntimeAddress{ip}), code, disables});
    if (!step) return false;
    take(*step);
    if (step->next == FlowGraph::kBlind) {
        stream_.bits = kNoBits;
        if (loses_flow_at(ip)) {
            if (from != FlowGraph::kBlind) add_gap(Gap::Cause::missing_code, ip);
            calls_ = {};
        }
        if (!is_kernel_address(ip) || quirks_.defers_tips) return true;
    }
    if (is_constant) {
        const std::uint64_t context = transfers_.context(stream_.context.mode);
        transfers_.add(
            from, {ip, TransferCache::key_of(from, packet.header & kIpOpcodeMask, context), *step});
    }
    return true;
}

void PtWalker::on_overflow() {
    // An edge ends at an executed instruction, and no packet has shown the last one's.
    if (FlowGraph::is_in_code(stream_.state) && !graph_.awaits_tip(stream_.state)) {
        std::uint32_t last = 0;
        for (const std::uint32_t slot : graph_.paths()[stream_.last_path].slots) {
            if (slot >= EdgeTally::kFirstSlot) last = slot;
        }
        if (last != 0) counts_.retract(last);
    }
    add_gap(Gap::Cause::lost);
    stream_ = {.context = stream_.context, .in_psb = false};
    calls_ = {};
}

std::optional<Spot> PtWalker::spot_at(std::uint64_t ip) const {
    const CodeLayout::Range* range = layout().find(ip);
    if (range == nullptr || !graph_.has_code(range->place_of(ip))) return std::nullopt;
    return Spot{range->place_of(ip), stream_.context.mode, range->covered};
}

/// Whether covered branches may go unseen once execution is in the unknown code at `ip`.
bool PtWalker::loses_flow_at(std::uint64_t ip) const {
    PtContext ahead = stream_.context;
    const PtPacket next = next_flow_packet(piece_.subspan(at_), ahead);
    const bool faults_there = next.kind == PacketKind::fup && next.ip(ahead.last_ip) == ip;
    return !faults_there && is_missing_code(layout(), quirks_, ip);
}

void PtWalker::add_gap(Gap::Cause cause, std::uint64_t address) {
    const CodeLayout::Range* range = layout().find(address);
    gaps_.push_back({cause, at_, RuntimeAddress{address},
                     range != nullptr ? range->first.module : ModuleId::none});
}

}  // namespace branchfuzz
