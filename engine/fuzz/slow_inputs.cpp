#include "engine/fuzz/slow_inputs.h"

#include <algorithm>

#include "engine/crash/input_sequence.h"
#include "tracer/abi/harness.h"
#include "tracer/base/hash.h"

namespace branchfuzz {
namespace {

constexpr std::size_t kMostWaitingBytes = 16 << 20;

std::size_t memory_of(const SlowInputs::Item& item) {
    return item.data.size() + (2 * sizeof item) +
           (item.timed_out ? item.timed_out->hits.size() * sizeof(Hit) : 0);
}

Edge busiest_edge(const EdgeCounts& run) {
    return run.counts.empty()
               ? Edge{}
               : run.edges[std::ranges::max_element(run.counts) - run.counts.begin()];
}

}  // namespace

void SlowInputs::postpone(Item item, const EdgeCounts& run) {
    const Edge loop = busiest_edge(run);
    const std::uint64_t kind = XXH3_64bits_withSeed(
        &loop, sizeof loop, run.counts.size() - std::ranges::count(run.counts, 0U));
    const std::scoped_lock held(mutex_);
    bytes_ += memory_of(item);
    waiting_.emplace(seen_of_kind_[kind]++, std::move(item));
}

std::optional<SlowInputs::Item> SlowInputs::take(Duration elapsed, std::size_t workers) {
    const std::scoped_lock held(mutex_);
    const bool has_stalled = last_find_ < elapsed / 2;
    const Duration allowed =
        static_cast<long>(workers) * (has_stalled ? elapsed * 3 / 4 : elapsed / 32);
    if (waiting_.empty() || (spent_ >= allowed && bytes_ <= kMostWaitingBytes)) return std::nullopt;
    Item item = std::move(waiting_.extract(waiting_.begin()).mapped());
    bytes_ -= memory_of(item);
    return item;
}

void SlowInputs::spent(Duration time) {
    const std::scoped_lock held(mutex_);
    spent_ += time;
}

void SlowInputs::note_find(Duration elapsed) {
    const std::scoped_lock held(mutex_);
    last_find_ = elapsed;
}

void SlowInputs::note_hang(const EdgeCounts& run) {
    const std::uint32_t most = run.counts.empty() ? 0 : std::ranges::max(run.counts);
    const std::scoped_lock held(mutex_);
    for (std::size_t i = 0; i < run.counts.size(); ++i) {
        if (most != 0 && run.counts[i] >= most - (most / 4)) hang_loops_.insert(run.edges[i]);
    }
}

bool SlowInputs::is_in_loop_of_hang(const EdgeCounts& run) const {
    const Edge loop = busiest_edge(run);
    const std::scoped_lock held(mutex_);
    return hang_loops_.contains(loop);
}

std::size_t SlowInputs::size() const {
    const std::scoped_lock held(mutex_);
    return waiting_.size();
}

Bytes SlowInputs::save() const {
    const std::scoped_lock held(mutex_);
    Bytes sequence;
    for (const auto& [rank, item] : waiting_) add_to_sequence(sequence, item.data);
    return sequence;
}

void SlowInputs::load(ByteView saved) {
    if (!abi::is_sequence(saved)) return;
    abi::for_each_in_sequence(saved, [&](ByteView input) {
        if (!input.empty()) postpone({{input.begin(), input.end()}}, {});
    });
}

}  // namespace branchfuzz
