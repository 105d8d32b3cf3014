#include "engine/coverage/cache/run_stream.h"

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
    append_varint(out, run.hits.size());
    EdgeIndex last = 0;
    for (const EdgeHit& hit : run.hits) {
        // The lowest bit is the step's sign.
        const std::uint32_t step = hit.edge - std::exchange(last, hit.edge);
        append_varint(out, (step << 1) ^ -(step >> 31));
        append_varint(out, hit.count);
    }
}

void RunUnpacker::take(ByteView& bytes) {
    outcome_ = take_outcome(bytes, numbers_);
    for (std::uint64_t left = take_varint(bytes); left != 0; --left)
        edges_.push_back({take_location(bytes, numbers_), take_location(bytes, numbers_)});
    const std::uint64_t count = take_varint(bytes);
    if (count > bytes.size()) throw DamagedRecord("a run in it has no end");
    if (count > hits_.size()) hits_.resize(count);
    hit_count_ = count;

    // This loop is most of what a second question costs. Its copies stay in registers.
    ByteView rest = bytes;
    const std::size_t edges = edges_.size();
    EdgeIndex last = 0;
    for (EdgeHit& hit : std::span(hits_).first(count)) {
        std::uint32_t step = 0;
        if (rest.size() >= 2 && (rest[0] | rest[1]) < 0x80) {
            step = rest[0];
            hit.count = rest[1];
            rest = rest.subspan(2);
        } else {
            step = static_cast<std::uint32_t>(take_varint(rest));
            hit.count = take_varint(rest);
        }
        hit.edge = last += (step >> 1) ^ -(step & 1);
        if (last >= edges) throw DamagedRecord("a run in it takes an edge that it lacks");
    }
    bytes = rest;
}

}  // namespace branchfuzz
