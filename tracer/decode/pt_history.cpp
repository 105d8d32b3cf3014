#include "tracer/decode/pt_history.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "tracer/base/error.h"
#include "tracer/decode/pt_packet.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kChunkSize = 4096;
/// More direct branches in a row than this are a loop with no way out.
constexpr std::size_t kMostUnconfirmed = 4096;

}  // namespace

void PtHistory::feed(ByteView bytes) {
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
    if (pending_.size() < piece_size_) return;
    const std::size_t last_psb = find_last_psb(pending_);
    if (last_psb < pending_.size()) decode_piece(last_psb);
}

void PtHistory::insert(const Event& event) {
    decode_piece(pending_.size());
    emit(event);
}

void PtHistory::set_layout(const CodeLayout& layout) {
    decode_piece(pending_.size());
    if (layout != layout_) image_.set_layout(layout);
    layout_ = layout;
}

std::size_t PtHistory::finish() {
    decode_piece(pending_.size());
    open_.reset();
    unconfirmed_.clear();
    flush();
    return std::exchange(gaps_, 0);
}

void PtHistory::decode_piece(std::size_t size) {
    if (size == 0) return;
    pt_config config{};
    config.size = sizeof config;
    config.begin = pending_.data();
    config.end = pending_.data() + size;
    config.flags.variant.block.end_on_call = 1;
    config.flags.variant.block.end_on_jump = 1;
    const std::unique_ptr<pt_block_decoder, void (*)(pt_block_decoder*)> decoder(
        pt_blk_alloc_decoder(&config), pt_blk_free_decoder);
    if (!decoder) throw Error("libipt cannot allocate a decoder.\nFree some memory.");
    pt_blk_set_image(decoder.get(), image_.get());

    // A failed attempt can leave libipt where it was, so the PSBs are found here.
    const ByteView piece(pending_.data(), size);
    for (std::size_t at = find_psb(piece); at < size; at += find_psb(piece.subspan(at))) {
        at_seam_ = true;
        if (follow(*decoder, pt_blk_sync_set(decoder.get(), at)) == -pte_eos) break;
        emit({Event::Kind::gap});
        std::uint64_t last_psb = 0;
        pt_blk_get_sync_offset(decoder.get(), &last_psb);
        std::uint64_t reached = 0;
        pt_blk_get_offset(decoder.get(), &reached);
        at = std::min(std::max(std::max<std::size_t>(at, last_psb) + kPsbSize, reached), size);
    }
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<long>(size));
}

/// Decodes until an error, which it returns.
int PtHistory::follow(pt_block_decoder& decoder, int status) {
    while ((status = drain_events(decoder, status)) >= 0) {
        pt_block block{};
        status = pt_blk_next(&decoder, &block, sizeof block);
        if (block.ninsn != 0) on_block(block);
        if (unconfirmed_.size() > kMostUnconfirmed) {
            return (status & pts_eos) != 0 ? -pte_eos : -pte_bad_query;
        }
    }
    return status;
}

int PtHistory::drain_events(pt_block_decoder& decoder, int status) {
    while (status >= 0 && (status & pts_event_pending) != 0) {
        pt_event event{};
        status = pt_blk_event(&decoder, &event, sizeof event);
        if (status < 0 || event.status_update != 0) continue;
        const auto& variant = event.variant;
        switch (event.type) {
            case ptev_enabled:
                at_seam_ = false;
                straight_from_ = layout_.locate(RuntimeAddress{variant.enabled.ip});
                emit({Event::Kind::entered, straight_from_});
                break;
            case ptev_disabled:
                if (event.ip_suppressed == 0) close_branch(variant.disabled.ip);
                open_.reset();
                confirm();
                break;
            case ptev_async_disabled:
            case ptev_async_branch: {
                const std::uint64_t ip = event.type == ptev_async_branch
                                             ? variant.async_branch.from
                                             : variant.async_disabled.at;
                join_piece(ip);
                close_branch(ip);
                confirm();
                break;
            }
            case ptev_overflow: emit({Event::Kind::gap}); break;
            default: break;
        }
    }
    return status;
}

void PtHistory::on_block(const pt_block& block) {
    join_piece(block.ip);
    close_branch(block.ip);
    const Location end = layout_.locate(RuntimeAddress{block.end_ip});
    const std::uint32_t number = block_ends_.intern(end);
    if (number == shapes_.size()) {
        shapes_.push_back(end.is_outside() ? std::nullopt
                                           : branch_at(modules_.at(end.module).image, end.offset));
    }
    if (const std::optional<BranchShape> shape = shapes_[number]) {
        open_ = {{end, {}, shape->kind, shape->length}, block.end_ip + shape->length};
    }
}

void PtHistory::close_branch(std::uint64_t destination) {
    if (!open_) return;
    Branch branch = open_->branch;
    branch.to = layout_.locate(RuntimeAddress{destination});
    if (branch.kind == BranchKind::taken && destination == open_->fall_through) {
        branch.kind = BranchKind::not_taken;
    }
    open_.reset();
    unconfirmed_.push_back({std::exchange(straight_from_, branch.to), branch});
    if (branch.kind != BranchKind::jump && branch.kind != BranchKind::call) confirm();
}

/// Drops what the last piece decoded past the start of this one.
void PtHistory::join_piece(std::uint64_t first_ip) {
    if (!std::exchange(at_seam_, false)) return;
    const Location start = layout_.locate(RuntimeAddress{first_ip});
    unconfirmed_.erase(std::ranges::find_if(unconfirmed_,
                                            [&](const Unconfirmed& direct) {
                                                return direct.reached_from <= start &&
                                                       start <= direct.branch.from;
                                            }),
                       unconfirmed_.end());
    open_.reset();
    straight_from_ = start;
}

void PtHistory::confirm() {
    for (const Unconfirmed& entry : unconfirmed_) chunk_.push_back(entry.branch);
    unconfirmed_.clear();
    if (chunk_.size() >= kChunkSize) flush();
}

void PtHistory::emit(const Event& event) {
    if (event.kind == Event::Kind::gap) {
        ++gaps_;
        open_.reset();
        unconfirmed_.clear();
    }
    flush();
    sink_.on_event(event);
}

void PtHistory::flush() {
    if (!chunk_.empty()) sink_.on_branches(chunk_);
    chunk_.clear();
}

}  // namespace branchfuzz
