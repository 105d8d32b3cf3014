#include "engine/coverage/cache/run_stream.h"

#include "engine/coverage/corpus_coverage.h"
#include "engine/store/record_summary.h"
#include "engine/store/varint.h"

namespace branchfuzz {
namespace {

void append_location(Bytes& out, Location location, ModuleNumbers& numbers) {
    append_varint(out, numbers.number_of(location.module));
    append_varint(out, location.offset);
}

Location take_location(ByteView& bytes, const ModuleNumbers& numbers) {
    const std::uint64_t number = take_varint(bytes);
    return numbers.locate(number, take_varint(bytes));
}

/// Without what a CorpusRunner drops: the conversation, and the files of a crash.
void append_outcome(Bytes& out, const Outcome& outcome, ModuleNumbers& numbers) {
    const auto add = [&](auto... values) {
        (append_varint(out, static_cast<std::uint64_t>(values)), ...);
    };
    add(outcome.kind, outcome.status, outcome.trace_whole, outcome.input_touched,
        outcome.has_threads, outcome.duration.count(), outcome.skipped.count());
    append_location(out, outcome.stop, numbers);
    append_text(out, outcome.refusal);
    if (outcome.kind != Outcome::Kind::crashed) return;
    Crash crash = outcome.crash;
    crash.files.clear();
    append_text(out, format_crash(crash, numbers));
    add(crash.signature);
}

Outcome take_outcome(ByteView& bytes, const ModuleNumbers& numbers) {
    const auto take = [&]<typename... T>(T&... values) {
        ((values = static_cast<T>(take_varint(bytes))), ...);
    };
    Outcome outcome;
    take(outcome.kind, outcome.status, outcome.trace_whole, outcome.input_touched,
         outcome.has_threads, outcome.duration, outcome.skipped);
    if (outcome.kind > Outcome::Kind::refused)
        throw DamagedRecord("an outcome is of no known kind");
    outcome.stop = take_location(bytes, numbers);
    outcome.refusal = take_text(bytes);
    if (outcome.kind != Outcome::Kind::crashed) return outcome;
    outcome.crash = parse_crash(take_text(bytes), numbers);
    take(outcome.crash.signature);
    return outcome;
}

}  // namespace

void RunPacker::append(const Run& run, Bytes& out) {
    append_outcome(out, run.outcome, numbers_);
    append_varint(out, run.edges.size() - edges_);
    for (const Edge& edge : run.edges.subspan(std::exchange(edges_, run.edges.size()))) {
        append_location(out, edge.from, numbers_);
        append_location(out, edge.to, numbers_);
    }
    std::array<EdgeIndex, 2> last{};
    for (const EdgeHit hit : run.hits) {
        const std::size_t kind = is_arrival(run.edges[hit.edge]) ? 1 : 0;
        const std::uint32_t step = hit.edge - std::exchange(last[kind], hit.edge);
        // The lowest bit is the sign.
        const std::uint32_t signed_step = (step << 1) ^ -(step >> 31);
        Bytes& list = lists_[kind];
        if ((signed_step | hit.count) < 0x80) {
            list.push_back(static_cast<std::uint8_t>(signed_step));
            list.push_back(static_cast<std::uint8_t>(hit.count));
        } else {
            append_varint(list, signed_step);
            append_varint(list, hit.count);
        }
    }
    for (Bytes& list : lists_) {
        append_text(out, as_text(list));
        list.clear();
    }
}

void RunUnpacker::take(ByteView& bytes) {
    outcome_ = take_outcome(bytes, numbers_);
    for (std::uint64_t left = take_varint(bytes); left != 0; --left)
        edges_.push_back({take_location(bytes, numbers_), take_location(bytes, numbers_)});
    hit_count_ = 0;
    add_hits(take_sized(bytes));
    const ByteView arrivals = take_sized(bytes);
    if (arrivals_ == Arrivals::with) add_hits(arrivals);
}

// This loop is much of what a second question costs, so it keeps to locals.
void RunUnpacker::add_hits(ByteView list) {
    hits_.resize(std::max(hits_.size(), hit_count_ + (list.size() / 2)));
    EdgeHit* next = hits_.data() + hit_count_;
    const std::size_t edges = edges_.size();
    for (EdgeIndex edge = 0; !list.empty();) {
        std::uint32_t step = list[0];
        std::uint64_t count = list.size() >= 2 ? list[1] : UINT64_MAX;
        if ((step | count) < 0x80) {
            list = list.subspan(2);
        } else {
            ByteView rest = list;
            step = static_cast<std::uint32_t>(take_varint(rest));
            count = take_varint(rest);
            list = rest;
        }
        edge += (step >> 1) ^ -(step & 1);
        if (edge >= edges) throw DamagedRecord("a run in it takes an edge that it lacks");
        *next++ = {edge, count};
    }
    hit_count_ = next - hits_.data();
}

}  // namespace branchfuzz
