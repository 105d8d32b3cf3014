#include "tracer/runtime/main/prefix_planner.h"

#include "tracer/serve/server.h"

namespace branchfuzz::runtime {
namespace {

bool has_usual_schedule(const abi::Control& control) {
    return control.schedules[control.batch.position % abi::kLargestBatch] == abi::kUsualSchedule;
}

}  // namespace

void PrefixPlanner::begin_run() {
    // Two forks, the faults that follow them, and the capture take about a third of this.
    constexpr std::int64_t kWorthASnapshot = 12 * abi::kMillisecond;
    const std::span<const std::uint8_t> input = serve::Server::input_of(channel_);
    const std::span start = input.first(std::min(input.size(), known_.size()));
    const std::size_t shared =
        std::ranges::mismatch(start, std::span(known_).first(known_size_)).in1 - start.begin();
    points_.erase_if([&](const Point& point) { return point.size > shared; });
    std::ranges::copy(start.subspan(shared), known_.begin() + shared);
    known_size_ = start.size();

    std::int64_t greatest = 0;
    for (const Point& point : points_) {
        if (point.spent >= kWorthASnapshot) greatest = std::max(greatest, point.cost);
    }
    // A shorter prefix that saves nearly as much serves more inputs.
    const Point* const chosen =
        points_.find([&](const Point& point) { return 4 * point.cost >= 3 * greatest; });
    const bool plans = greatest != 0 && has_usual_schedule(channel_.control) &&
                       !channel_.control.snapshots.shuns_nesting;
    planned_ = plans ? chosen->size : 0;
    if (plans) note_counts(counts_before_);
    start_ = own_time();
}

bool PrefixPlanner::reach(std::size_t size) {
    if (size == 0 || size > known_size_) return false;
    const std::int64_t cost = own_time() - start_;
    if (Point* const point = points_.find([&](const Point& each) { return each.size == size; })) {
        // A run that the machine has held up says nothing.
        point->cost = std::min(point->cost, cost);
        point->spent += point->cost;
    } else if (!points_.is_full()) {
        points_.add({size, cost, 0});
    }
    return size == planned_;
}

void PrefixPlanner::note_counts(Table<Count, abi::EdgeSlots::kCapacity>& counts) const {
    counts.clear();
    for (std::uint32_t slot = 0; slot < channel_.edges.size(); ++slot) {
        if (const std::uint32_t count = channel_.edges.counters[slot]; count != 0)
            counts.add({slot, count});
    }
}

void PrefixPlanner::keep_counts() {
    for (const auto [slot, count] : counts_before_) channel_.edges.counters[slot] -= count;
    note_counts(counts_);
    for (const Count each : counts_) channel_.edges.counters[each.slot] = 0;
    for (const auto [slot, count] : counts_before_) channel_.edges.counters[slot] = count;
}

bool PrefixPlanner::has_prefix() const {
    const std::span<const std::uint8_t> input = serve::Server::input_of(channel_);
    return input.size() >= planned_ && std::memcmp(input.data(), known_.data(), planned_) == 0 &&
           has_usual_schedule(channel_.control) && !channel_.control.snapshots.shuns_nesting;
}

void PrefixPlanner::add_counts() const {
    for (const auto [slot, count] : counts_) channel_.edges.counters[slot] += count;
}

}  // namespace branchfuzz::runtime
