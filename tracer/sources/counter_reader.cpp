#include "tracer/sources/counter_reader.h"

#include <algorithm>
#include <cstring>

namespace branchfuzz {

void CounterReader::note_earlier_snapshot() {
    const std::span<const std::uint32_t> now = counters();
    repeated_.resize(start_up_.size());
    for (std::size_t slot = 0; slot < std::min(start_up_.size(), now.size()); ++slot)
        repeated_[slot] += start_up_[slot] - std::min(start_up_[slot], now[slot]);
}

void CounterReader::end_start_up() {
    long_start_up_ = long_counts_;
    start_up_.assign(counters().begin(), counters().end());
    clear();
}

void CounterReader::begin_run(TraceSink& sink) {
    has_start_up_ = sink.wants().has_start_up();
    if (!has_start_up_) return;
    std::ranges::copy(start_up_, slots_.counters.begin());
    long_counts_ = long_start_up_;
}

EdgeCounts CounterReader::end_run(Outcome& /*outcome*/) {
    return long_counts_.complete(name(counters()));
}

EdgeCounts CounterReader::name(std::span<const std::uint32_t> counts) {
    for (std::size_t slot = edges_.size(); slot < counts.size(); ++slot) {
        const abi::EdgeSlot& edge = slots_.slots[slot];
        edges_.push_back({modules_.locate(edge.from), modules_.locate(edge.to)});
    }
    if (!repeated_.empty() && !has_start_up_) {
        without_repeated_.assign(counts.begin(), counts.end());
        for (std::size_t slot = 0; slot < std::min(counts.size(), repeated_.size()); ++slot)
            without_repeated_[slot] -= std::min(counts[slot], repeated_[slot]);
        counts = without_repeated_;
    }
    return {std::span(edges_).first(counts.size()), counts};
}

void CounterReader::clear() {
    long_counts_.clear();
    std::memset(counters().data(), 0, counters().size_bytes());
}

}  // namespace branchfuzz
