#include "tracer/decode/pt_history.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "tracer/base/error.h"
#include "tracer/decode/note_removal.h"
#include "tracer/decode/pt_packet.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kBranchesPerChunk = 4096;
/// More direct branches in a row than this are a loop with no way out.
constexpr std::size_t kMostUnconfirmed = 4096;
constexpr std::size_t kMostInterrupted = 256;
constexpr std::size_t kHeadroom = 32;

pt_errata errata_of(const CpuQuirks& quirks) {
    using enum CpuQuirks::Erratum;
    pt_errata errata{};
    errata.bdm70 = 1;
    errata.bdm64 = quirks.has(bdm64);
    errata.skd007 = errata.skd010 = errata.skl168 = quirks.has(skd007);
    errata.skd022 = quirks.has(skd022);
    errata.skl014 = quirks.has(skl014);
    errata.skz84 = quirks.has(skz84);
    errata.apl11 = quirks.has(apl11);
    errata.apl12 = quirks.has(apl12);
    return errata;
}

CpuMode mode_of(pt_exec_mode mode) {
    if (mode == ptem_16bit) return CpuMode::bits16;
    return mode == ptem_32bit ? CpuMode::bits32 : CpuMode::bits64;
}

std::size_t position_of(const pt_block_decoder& decoder) {
    std::uint64_t position = 0;
    pt_blk_get_offset(&decoder, &position);
    return position;
}

}  // namespace

PtHistory::PtHistory(const ModuleSet& modules, TraceSink& sink, std::size_t piece_size,
                     DecodeOptions options)
    : PtDecoder(std::move(options), piece_size),
      modules_(modules),
      sink_(sink),
      quirks_(quirks_of(this->options().cpu)),
      image_(modules) {}

void PtHistory::set_clock(const PtClock& clock) {
    set_layout(layout_);
    dates_.emplace(clock);
}

void PtHistory::on_event(const Event& event) {
    if (event.kind == Event::Kind::gap) {
        open_.reset();
        unconfirmed_.clear();
    }
    emit(event);
}

void PtHistory::on_layout(const CodeLayout& layout) {
    if (layout != layout_) image_.set_layout(layout);
    layout_ = layout;
}

void PtHistory::on_finish() {
    open_.reset();
    unconfirmed_.clear();
    interrupted_.clear();
    blind_ = false;
    flush();
}

void PtHistory::decode(ByteView piece, std::uint64_t offset) {
    buffer_.assign(kHeadroom, 0);
    buffer_.insert(buffer_.end(), piece.begin(), piece.end());
    remove_notes(std::span(buffer_).subspan(kHeadroom));
    buffer_offset_ = offset - kHeadroom;

    pt_config config{};
    config.size = sizeof config;
    config.begin = buffer_.data();
    config.end = buffer_.data() + buffer_.size();
    config.errata = errata_of(quirks_);
    config.flags.variant.block.end_on_call = 1;
    config.flags.variant.block.end_on_jump = 1;
    const std::unique_ptr<pt_block_decoder, void (*)(pt_block_decoder*)> decoder(
        pt_blk_alloc_decoder(&config), pt_blk_free_decoder);
    if (!decoder) throw Error("libipt cannot allocate a decoder.\nFree some memory.");
    pt_blk_set_image(decoder.get(), image_.get());

    for (std::size_t start = kHeadroom; start < buffer_.size();) {
        at_seam_ = true;
        if (dates_) dates_->restart(ByteView(buffer_).subspan(start));
        const int error = follow(*decoder, pt_blk_sync_set(decoder.get(), start));
        // A failed attempt can leave libipt where it was.
        const std::size_t reached = std::max(position_of(*decoder), start + kPsbSize);
        if (dates_) dates_->skip_all_but(buffer_.size() - std::min(reached, buffer_.size()));
        start = recover(error, start, reached);
    }
}

/// Decodes until an error, which it returns.
int PtHistory::follow(pt_block_decoder& decoder, int status) {
    while ((status = drain_events(decoder, status)) >= 0) {
        pt_block block{};
        status = pt_blk_next(&decoder, &block, sizeof block);
        last_tried_ = block.ninsn == 0 ? block.ip : block.end_ip;
        if (block.ninsn != 0) on_block(block);
        if (unconfirmed_.size() > kMostUnconfirmed) {
            return (status & pts_eos) != 0 ? -pte_eos : -pte_bad_query;
        }
    }
    return status;
}

int PtHistory::drain_events(pt_block_decoder& decoder, int status) {
    while (status >= 0 && (status & pts_event_pending) != 0) {
        // libipt may give an event and fail on the one after it, in one call.
        pt_event event{.type = ptev_tick};
        status = pt_blk_event(&decoder, &event, sizeof event);
        if (event.status_update != 0) continue;
        const auto& variant = event.variant;
        switch (event.type) {
            case ptev_enabled: enter(variant.enabled.ip); break;
            case ptev_disabled:
                if (event.ip_suppressed == 0) close_branch(variant.disabled.ip);
                open_.reset();
                confirm();
                break;
            case ptev_async_disabled: on_interrupt(variant.async_disabled.at); break;
            case ptev_async_branch:
                on_interrupt(variant.async_branch.from);
                enter(variant.async_branch.to);
                break;
            case ptev_overflow: lose_track(Gap::Cause::lost, position_of(decoder)); break;
            default: break;
        }
    }
    return status;
}

/// Accounts for the error that ended an attempt from `start`. Returns where to start the next.
std::size_t PtHistory::recover(int error, std::size_t start, std::size_t reached) {
    reached = std::min(reached, buffer_.size());
    const ByteView rest = ByteView(buffer_).subspan(reached);
    if (error == -pte_nomap) {
        close_branch(last_tried_);
        confirm();
        if (is_missing_code(layout_, quirks_, last_tried_) && !std::exchange(blind_, true))
            lose_track(Gap::Cause::missing_code, reached);
        return find_way_back(start, reached);
    }
    if (error == -pte_retstack_empty) {
        lose_track(Gap::Cause::mismatch, reached);
        return find_way_back(start, reached);
    }
    if (error == -pte_eos && rest.empty()) return reached;
    const bool is_corrupt = error == -pte_eos || error == -pte_bad_opc || error == -pte_bad_packet;
    lose_track(is_corrupt ? Gap::Cause::corrupt : Gap::Cause::mismatch, reached);
    return reached + find_psb(rest);
}

/// The first place from `reached` on where execution is surely in known code.
std::size_t PtHistory::find_way_back(std::size_t start, std::size_t reached) {
    using Kind = PtPacket::Kind;
    PtContext context;
    for (std::size_t at = start; at < buffer_.size();) {
        const ByteView rest = ByteView(buffer_).subspan(at);
        const PtPacket packet = parse_pt_packet(rest);
        if (packet.is_broken()) {
            lose_track(Gap::Cause::corrupt, at);
            at = std::max(at, reached);
            return at + find_psb(ByteView(buffer_).subspan(at));
        }
        const bool is_new = at >= reached;
        if (is_new && packet.kind == Kind::psb) return at;
        if (is_new && packet.kind == Kind::overflow) lose_track(Gap::Cause::lost, at);
        const std::optional<std::uint64_t> ip = context.take(packet);
        at += packet.size;
        const bool is_sure =
            packet.kind == Kind::tip_enable || (packet.kind == Kind::tip && !quirks_.defers_tips);
        if (is_new && is_sure && ip && has_code(*ip)) {
            Bytes header;
            append_empty_psb(header);
            append_enable(header, *ip, context.mode);
            std::ranges::copy(header, &buffer_[at - header.size()]);
            return at - header.size();
        }
    }
    return buffer_.size();
}

bool PtHistory::has_code(std::uint64_t ip) const {
    const CodeLayout::Range* range = layout_.find(ip);
    return range != nullptr && branchfuzz::has_code(modules_, range->place_of(ip));
}

void PtHistory::on_block(const pt_block& block) {
    blind_ = false;
    join_piece(block.ip);
    close_branch(block.ip);
    const CodeLayout::Range* range = layout_.find(block.end_ip);
    if (range == nullptr) return;
    const Location end = range->place_of(block.end_ip);
    const std::uint32_t number =
        block_ends_.intern({static_cast<std::uint32_t>(end.module), end.offset, block.mode});
    if (number == shapes_.size())
        shapes_.push_back(
            branch_at(modules_.at(end.module).image, end.offset, mode_of(block.mode)));
    if (const std::optional<BranchShape> shape = shapes_[number]) open_ = {block.end_ip, *shape};
    if (dates_ && block.iclass >= ptic_far_call && block.iclass <= ptic_far_jump)
        dates_->of_transfer();
}

void PtHistory::on_interrupt(std::uint64_t ip) {
    join_piece(ip);
    close_branch(ip);
    confirm();
    if (interrupted_.size() == kMostInterrupted) interrupted_.erase(interrupted_.begin());
    interrupted_.push_back(ip);
}

/// The direct branches before it have no packet, and so the time of the last one.
void PtHistory::date_decision(BranchKind kind) {
    if (!dates_) return;
    PacketDates& dates = *dates_;
    if (const std::optional<PacketDates::Psb> psb = dates.of_psb()) {
        const auto after = std::ranges::find_if(
            unconfirmed_, [&](const Unconfirmed& direct) { return direct.holds(psb->ip); });
        std::vector<Unconfirmed> later(after, unconfirmed_.end());
        unconfirmed_.erase(after, unconfirmed_.end());
        confirm();
        if (!later.empty())
            tell_time({psb->clock.ticks, psb->clock.nanoseconds, time_told_.cycles});
        unconfirmed_ = std::move(later);
    }
    confirm();
    const bool has_tip = kind == BranchKind::indirect_jump || kind == BranchKind::indirect_call;
    tell_time(has_tip ? dates.of_transfer() : dates.of_bit());
}

void PtHistory::tell_time(const Clock& clock) {
    if (clock == time_told_) return;
    flush();
    sink_.on_clock(time_told_ = clock);
}

void PtHistory::enter(std::uint64_t ip) {
    open_.reset();
    at_seam_ = false;
    straight_from_ = ip;
    const auto paused = std::ranges::find(interrupted_, ip);
    const bool resumes = paused != interrupted_.end();
    if (resumes) interrupted_.erase(paused);
    const Location location = layout_.locate(RuntimeAddress{ip});
    if (dates_) tell_time(dates_->of_enabling());
    if (location.is_outside()) return;
    emit({Event::Kind::entered, location, 0, resumes});
}

void PtHistory::close_branch(std::uint64_t destination) {
    if (!open_) return;
    const auto [from, shape] = *open_;
    open_.reset();
    const bool falls_through =
        shape.kind == BranchKind::taken && destination == from + shape.length;
    const Branch branch{layout_.locate(RuntimeAddress{from}),
                        layout_.locate(RuntimeAddress{destination}),
                        falls_through ? BranchKind::not_taken : shape.kind, shape.length};
    const bool is_direct = branch.kind == BranchKind::jump || branch.kind == BranchKind::call;
    if (!is_direct) date_decision(shape.kind);
    unconfirmed_.push_back({std::exchange(straight_from_, destination), from, branch});
    if (!is_direct) confirm();
}

/// Drops what the last piece decoded past the start of this one.
void PtHistory::join_piece(std::uint64_t first_ip) {
    if (!std::exchange(at_seam_, false)) return;
    const auto holds_start = [&](const Unconfirmed& direct) { return direct.holds(first_ip); };
    unconfirmed_.erase(std::ranges::find_if(unconfirmed_, holds_start), unconfirmed_.end());
    open_.reset();
    straight_from_ = first_ip;
}

void PtHistory::confirm() {
    for (const Unconfirmed& entry : unconfirmed_) {
        if (!entry.branch.from.is_outside()) {
            chunk_.push_back(entry.branch);
        } else if (!entry.branch.to.is_outside()) {
            emit({Event::Kind::entered, entry.branch.to});
        }
    }
    unconfirmed_.clear();
    if (chunk_.size() >= kBranchesPerChunk) flush();
}

void PtHistory::lose_track(Gap::Cause cause, std::size_t position) {
    Gap gap{cause, buffer_offset_ + std::max(position, kHeadroom)};
    if (cause == Gap::Cause::missing_code) {
        gap.address = RuntimeAddress{last_tried_};
        if (const CodeLayout::Range* range = layout_.find(last_tried_))
            gap.module = range->first.module;
    }
    report(gap);
    on_event({Event::Kind::gap});
}

void PtHistory::emit(const Event& event) {
    flush();
    sink_.on_event(event);
}

void PtHistory::flush() {
    if (!chunk_.empty()) sink_.on_branches(chunk_);
    chunk_.clear();
}

}  // namespace branchfuzz
