#include "engine/store/stored_trace.h"

#include <algorithm>
#include <utility>

#include "tracer/base/interrupt.h"

namespace branchfuzz {
namespace {

/// Passes on a range of positions, and the thread and the time that hold at its start.
class Window final : public BranchSink {
public:
    Window(TraceSink& sink, std::uint64_t first, std::uint64_t end)
        : sink_(sink), first_(first), end_(end) {}

    void on_branches(std::span<const Branch> branches) override {
        const std::uint64_t start = std::exchange(position, position + branches.size());
        const std::uint64_t from = std::max(start, first_);
        const std::uint64_t to = std::min(position, end_);
        if (from >= to) return;
        catch_up();
        sink_.on_branches(branches.subspan(from - start, to - from));
    }

    void on_event(const Event& event) override {
        if (event.kind == Event::Kind::thread) {
            thread_ = event.number;
        } else if (position >= first_ && position <= end_) {
            catch_up();
            sink_.on_event(event);
        }
    }

    void on_clock(const Clock& clock) override { clock_ = clock; }

    std::uint64_t position = 0;

private:
    void catch_up() {
        if (thread_ && told_thread_ != thread_) sink_.on_event({Event::Kind::thread, {}, *thread_});
        told_thread_ = thread_;
        if (std::exchange(told_clock_, clock_) != clock_) sink_.on_clock(clock_);
    }

    TraceSink& sink_;
    std::uint64_t first_;
    std::uint64_t end_;
    std::optional<std::uint32_t> thread_;
    std::optional<std::uint32_t> told_thread_;
    Clock clock_;
    Clock told_clock_;
};

}  // namespace

std::uint64_t StoredTrace::branches() const {
    std::uint64_t total = 0;
    for (const Section& piece : pieces) total += piece.header.number;
    return total;
}

void StoredTrace::play(TraceSink& sink, std::uint64_t first, std::uint64_t end) const try {
    Window window(sink, first, end);
    for (const Section& piece : pieces) {
        if (window.position > end) break;
        if (window.position + piece.header.number < first) {
            window.position += piece.header.number;
            continue;
        }
        throw_if_interrupted();
        if (decode_piece(unpack_section(spool, piece, kLargestPiece), numbers, window) !=
            piece.header.number) {
            throw DamagedRecord("the section at byte {} miscounts its branches", piece.offset);
        }
    }
} catch (const DamagedRecord& damage) {
    fail_damaged(path, damage);
}

void TraceWriter::on_branches(std::span<const Branch> branches) {
    for (const Branch& branch : branches) {
        if (piece_.is_full()) make_room();
        piece_.add(branch);
    }
}

void TraceWriter::on_event(const Event& event) {
    if (piece_.is_full()) make_room();
    if (event.kind == Event::Kind::thread) thread_ = event;
    piece_.add(event);
}

void TraceWriter::on_clock(const Clock& clock) {
    if (piece_.is_full()) make_room();
    clock_ = clock;
    piece_.add(clock);
}

StoredTrace TraceWriter::take() {
    if (!piece_.bytes().empty()) end_piece();
    return std::move(trace_);
}

void TraceWriter::end_piece() {
    const std::size_t known = places_.size();
    for (const TraceStep& step : piece_.steps()) {
        places_.intern(step.from);
        places_.intern(step.to);
    }
    without_news_ = places_.size() == known ? without_news_ + piece_.branches() : 0;

    const std::uint64_t offset = trace_.spool.size();
    trace_.spool.append(
        pack_section(SectionHeader::Kind::trace, piece_.branches(), piece_.bytes()));
    trace_.pieces.push_back(section_at(trace_.spool, offset));
}

void TraceWriter::make_room() {
    end_piece();
    piece_ = PieceEncoder(trace_.numbers);
    if (thread_) piece_.add(*thread_);
    if (clock_ != Clock{}) piece_.add(clock_);
}

void fail_damaged(const fs::path& path, const DamagedRecord& damage) {
    throw Error("{} is damaged: {}.\nCopy it again, or replay the crash's input with -i.",
                shown(path), damage.what());
}

}  // namespace branchfuzz
