#include "tracer/decode/perf/buffer_reader.h"

#include <utility>

#include "tracer/decode/bts_decoder.h"

namespace branchfuzz::perf {
namespace {

using Chunk = RecordingIndex::Chunk;
using Turn = RecordingIndex::Turn;

constexpr std::size_t kBlockSize = 64 << 10;

void drop_front(Chunk& chunk, std::uint64_t size) {
    chunk = {chunk.file_offset + size, chunk.size - size, chunk.position + size};
}

}  // namespace

BufferReader::BufferReader(const TraceFile& file, const RecordingIndex& index,
                           const RecordingIndex::Buffer& buffer, bool tells_threads)
    : file_(file), index_(index), buffer_(buffer), clock_(index.rates) {
    const std::uint32_t pid = buffer.turns[0].pid;
    const bool is_one_process =
        std::ranges::all_of(buffer.turns, [&](const Turn& turn) { return turn.pid == pid; });
    scans_ = index.is_timed && (tells_threads || !is_one_process || !index.spaces.is_constant(pid));
    move_to(index.is_timed ? 0 : buffer.chunks[0].file_offset);
    if (scans_) find_first_time();
}

std::optional<BufferReader::Slice> BufferReader::next() {
    const bool is_short = block_.size() - used_ < (scans_ ? kPsbSize : 1);
    const bool is_last = is_short && !fill();
    const ByteView rest = ByteView(block_).subspan(used_);
    Slice slice{rest, rest_.file_offset - rest.size()};
    if (is_last && rest.empty()) {
        if (!lost_) return std::nullopt;
        slice.follows_loss = std::exchange(lost_, false);
        return slice;
    }
    if (scans_ && !is_last) slice.bytes = rest.first(scan());
    used_ += slice.bytes.size();
    // Only now, since those bytes belong to the earlier owner.
    if (!index_.is_timed && rest_.size == 0 && chunk_ < buffer_.chunks.size())
        move_to(buffer_.chunks[chunk_].file_offset);
    return slice;
}

/// False at the end, and before a loss has been told.
bool BufferReader::fill() {
    while (!lost_ && rest_.size == 0) {
        if (!start_chunk()) break;
    }
    const std::vector<std::uint64_t>& losses = buffer_.losses;
    for (; loss_ < losses.size() && losses[loss_] <= rest_.position; ++loss_) lost_ = true;
    if (lost_ || rest_.size == 0) return false;

    std::uint64_t size = std::min<std::uint64_t>(rest_.size, kBlockSize);
    if (loss_ < losses.size()) size = std::min(size, losses[loss_] - rest_.position);
    block_.erase(block_.begin(), block_.begin() + static_cast<long>(std::exchange(used_, 0)));
    file_.append(rest_.file_offset, size, block_);
    drop_front(rest_, size);
    return true;
}

bool BufferReader::start_chunk() {
    if (chunk_ == buffer_.chunks.size()) return false;
    Chunk chunk = buffer_.chunks[chunk_];
    if (chunk_ != 0 && index_.is_snapshot) {
        const std::uint64_t overlap = find_overlap(chunk);
        drop_front(chunk, overlap);
        lost_ = overlap == 0;
    } else if (chunk_ != 0) {
        // perf drops the end of a BTS buffer that is less than a record, and still counts it.
        const std::uint64_t slack = index_.format == TraceFormat::bts ? sizeof(BtsRecord) - 1 : 0;
        lost_ = chunk.position > rest_.position + slack;
    }
    rest_ = chunk;
    ++chunk_;
    return true;
}

/// How much of a snapshot's start the last one had too.
std::uint64_t BufferReader::find_overlap(const Chunk& chunk) const {
    constexpr std::size_t kSample = 512;
    const Chunk& last = buffer_.chunks[chunk_ - 1];
    if (last.size < kSample) return 0;
    Bytes sample;
    file_.append(last.file_offset + last.size - kSample, kSample, sample);
    const std::string_view end =
        as_text(sample).substr(0, as_text(sample).find_last_not_of('\0') + 1);
    for (std::uint64_t at = 0; !end.empty() && at < chunk.size; at += kBlockSize) {
        Bytes block;
        file_.append(chunk.file_offset + at, std::min(kBlockSize + kSample, chunk.size - at),
                     block);
        const std::size_t found = as_text(block).find(end);
        if (found != std::string_view::npos) return at + found + end.size();
    }
    return 0;
}

/// Returns how many of the unused bytes are whole packets of the current owner.
std::size_t BufferReader::scan() {
    const ByteView all = ByteView(block_).subspan(used_);
    for (ByteView rest = all; !rest.empty();) {
        const PtPacket packet = context_.parse(rest);
        if (packet.kind == PacketKind::incomplete) return all.size() - rest.size();
        if (packet.kind == PacketKind::invalid) {
            rest = rest.subspan(find_psb(rest));
            continue;
        }
        if (packet.kind == PacketKind::tip_enable || packet.kind == PacketKind::tip) {
            const bool comes_back =
                !is_kernel_address(packet.ip(context_.last_ip).value_or(0)) &&
                (packet.kind == PacketKind::tip_enable || is_kernel_address(context_.last_ip));
            if (comes_back && move_to(clock_.now().nanoseconds)) return all.size() - rest.size();
        }
        context_.take(packet);
        if (packet.is_aside()) clock_.take(packet);
        rest = rest.subspan(packet.size);
    }
    return all.size();
}

/// A trace may start in the middle of a thread's turn.
void BufferReader::find_first_time() {
    constexpr std::size_t kReach = 4096;
    Bytes start;
    file_.append(buffer_.chunks[0].file_offset, kReach, start);
    PtClock clock(index_.rates);
    for (ByteView rest = ByteView(start).subspan(find_psb(start));
         !rest.empty() && clock.now().ticks == 0;) {
        const PtPacket packet = parse_pt_packet(rest);
        if (packet.is_broken()) break;
        clock.take(packet);
        rest = rest.subspan(packet.size);
    }
    move_to(clock.now().nanoseconds);
}

/// Returns whether the owner has changed.
bool BufferReader::move_to(std::uint64_t when) {
    when_ = std::max(when_, when);
    const std::vector<Turn>& turns = buffer_.turns;
    const Turn& turn =
        *(std::ranges::upper_bound(turns.begin() + 1, turns.end(), when_, {}, &Turn::when) - 1);
    AddressSpaces::Epoch epoch = index_.spaces.at(turn.pid, when_);
    const bool changes = turn.when != owner_.turn.when || epoch != owner_.epoch;
    owner_ = {turn, std::move(epoch)};
    return changes;
}

}  // namespace branchfuzz::perf
