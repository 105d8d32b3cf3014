#include "tests/packets/decoding.h"

#include "tracer/decode/bts_decoder.h"
#include "tracer/decode/parallel_counter.h"
#include "tracer/decode/pt_counter.h"

namespace branchfuzz::testing {
namespace {

/// Keeps the branches, and counts edges as the product does.
struct Listener final : TraceSink {
    explicit Listener(bool arrivals) : tally(arrivals) {}

    void on_branches(std::span<const Branch> chunk) override {
        branches.insert(branches.end(), chunk.begin(), chunk.end());
        tally.on_branches(chunk);
    }
    void on_event(const Event& event) override { tally.on_event(event); }
    bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                    const EdgeCounts& /*counts*/) override {
        return true;
    }

    EdgeTally tally;
    std::vector<Branch> branches;
};

EdgeMap named(const ModuleSet& modules, const EdgeCounts& counts) {
    Recorder recorder(modules, false);
    recorder.on_run_end(0, {}, counts);
    return recorder.edges;
}

}  // namespace

Decoded decode(const Traced& traced, Decoder which, std::size_t chunk) {
    Decoded decoded;
    DecodeOptions options = traced.options;
    // So that most traces are counted partly without tables, and partly with them.
    options.bytes_before_tables = traced.trace.size() / 3;
    options.on_gap = [&](const Gap& gap) { decoded.gaps.push_back(gap); };
    const auto feed = [&](auto&& decoder) {
        decoder.set_layout(traced.layout);
        for (ByteView rest = traced.trace; !rest.empty();) {
            const ByteView part = rest.first(std::min(chunk, rest.size()));
            decoder.feed(part);
            rest = rest.subspan(part.size());
        }
        decoder.finish();
    };

    const ModuleSet& modules = traced.modules;
    if (which == Decoder::ours) {
        PtCounter counter(modules, options);
        feed(counter);
        decoded.edges = named(modules, counter.counts());
        decoded.handed_over = counter.handed_over();
    } else if (which == Decoder::parallel) {
        ParallelCounter counter(modules, options, 2, 256);
        feed(counter);
        for (const auto& [edge, count] : counter.take_totals())
            decoded.edges[modules.describe(edge.from) + ' ' + modules.describe(edge.to)] = count;
    } else {
        Listener listener(options.arrivals);
        which == Decoder::bts ? feed(BtsDecoder(modules, listener, options))
                              : feed(PtHistory(modules, listener, chunk, options));
        decoded.edges = named(modules, listener.tally.counts());
        decoded.branches = std::move(listener.branches);
    }
    return decoded;
}

EdgeMap edges_of(const ModuleSet& modules, std::span<const Branch> branches) {
    EdgeTally tally(false);
    tally.on_branches(branches);
    return named(modules, tally.counts());
}

bool is_part_of(const EdgeMap& part, const EdgeMap& whole) {
    return std::ranges::all_of(part, [&](const auto& edge) {
        return whole.contains(edge.first) && edge.second <= whole.at(edge.first);
    });
}

}  // namespace branchfuzz::testing
