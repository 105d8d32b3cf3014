#include "tracer/decode/pt_history.h"

#include <intel-pt.h>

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

bool is_direct(const pt_insn& instruction) {
    constexpr std::array<std::uint8_t, 3> kDirectOpcodes{0xe8, 0xe9, 0xeb};
    constexpr std::uint8_t kIndirectOpcode = 0xff;
    // No prefix has one of these values, so the first of them is the opcode.
    for (const std::uint8_t byte : std::span(instruction.raw, instruction.size)) {
        if (byte == kIndirectOpcode) return false;
        if (std::ranges::count(kDirectOpcodes, byte) != 0) return true;
    }
    return false;
}

std::optional<BranchKind> kind_of(const pt_insn& instruction) {
    switch (instruction.iclass) {
        case ptic_cond_jump: return BranchKind::taken;
        case ptic_return: return BranchKind::ret;
        case ptic_jump:
            return is_direct(instruction) ? BranchKind::jump : BranchKind::indirect_jump;
        case ptic_call:
            return is_direct(instruction) ? BranchKind::call : BranchKind::indirect_call;
        default: return std::nullopt;
    }
}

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
    const std::unique_ptr<pt_insn_decoder, void (*)(pt_insn_decoder*)> decoder(
        pt_insn_alloc_decoder(&config), pt_insn_free_decoder);
    if (!decoder) throw Error("libipt cannot allocate a decoder.\nFree some memory.");
    pt_image_set_callback(
        pt_insn_get_image(decoder.get()),
        [](std::uint8_t* buffer, std::size_t room, const pt_asid*, std::uint64_t ip, void* self) {
            return static_cast<PtHistory*>(self)->read_code(buffer, room, ip);
        },
        this);

    // A failed attempt can leave libipt where it was, so the PSBs are found here.
    const ByteView piece(pending_.data(), size);
    for (std::size_t at = find_psb(piece); at < size; at += find_psb(piece.subspan(at))) {
        at_seam_ = true;
        if (follow(*decoder, pt_insn_sync_set(decoder.get(), at)) == -pte_eos) break;
        emit({Event::Kind::gap});
        std::uint64_t last_psb = 0;
        pt_insn_get_sync_offset(decoder.get(), &last_psb);
        std::uint64_t reached = 0;
        pt_insn_get_offset(decoder.get(), &reached);
        at = std::min(std::max(std::max<std::size_t>(at, last_psb) + kPsbSize, reached), size);
    }
    pending_.erase(pending_.begin(), pending_.begin() + static_cast<long>(size));
}

/// Decodes until an error, which it returns.
int PtHistory::follow(pt_insn_decoder& decoder, int status) {
    while ((status = drain_events(decoder, status)) >= 0) {
        pt_insn instruction{};
        status = pt_insn_next(&decoder, &instruction, sizeof instruction);
        if (instruction.iclass != ptic_error) on_instruction(instruction);
        if (unconfirmed_.size() > kMostUnconfirmed) {
            return (status & pts_eos) != 0 ? -pte_eos : -pte_bad_query;
        }
    }
    return status;
}

int PtHistory::drain_events(pt_insn_decoder& decoder, int status) {
    while (status >= 0 && (status & pts_event_pending) != 0) {
        pt_event event{};
        status = pt_insn_event(&decoder, &event, sizeof event);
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

void PtHistory::on_instruction(const pt_insn& instruction) {
    join_piece(instruction.ip);
    close_branch(instruction.ip);
    if (const std::optional<BranchKind> kind = kind_of(instruction)) {
        open_ = {{layout_.locate(RuntimeAddress{instruction.ip}), {}, *kind, instruction.size},
                 instruction.ip + instruction.size};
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

int PtHistory::read_code(std::uint8_t* buffer, std::size_t size, std::uint64_t ip) {
    const Location location = layout_.locate(RuntimeAddress{ip});
    if (location.is_outside()) return -pte_nomap;
    if (std::exchange(cached_id_, location.module) != location.module) {
        cached_module_ = &modules_.at(location.module);
    }
    const ByteView code = cached_module_->image.code_at(location.offset);
    if (code.empty()) return -pte_nomap;
    size = std::min(size, code.size());
    std::ranges::copy(code.first(size), buffer);
    return static_cast<int>(size);
}

}  // namespace branchfuzz
