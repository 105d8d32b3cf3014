#include "tracer/decode/edge_tally.h"

#include <algorithm>

namespace branchfuzz {

std::uint32_t EdgeTally::slot_of(Edge edge) {
    const std::uint32_t slot = kFirstSlot + edges_.intern(edge);
    if (slot == slots_.size()) slots_.push_back(0);
    return slot;
}

void EdgeTally::clear_counts() {
    std::ranges::fill(slots_, 0);
}

void EdgeTally::drop_negative_arrivals() {
    // Only a few are ever taken back, and a larger number is a true count.
    constexpr std::uint32_t kLeastNegative = UINT32_MAX - (1U << 20);
    for (std::size_t i = 0; arrivals_ && i < edges_.size(); ++i) {
        std::uint32_t& count = slots_[kFirstSlot + i];
        if (edges_.keys()[i].from.is_outside() && count > kLeastNegative) count = 0;
    }
}

void EdgeTally::on_branches(std::span<const Branch> branches) {
    for (const Branch& branch : branches) {
        if (branch.is_edge()) {
            count({branch.from, branch.to});
        } else if (arrivals_ && branch.kind == BranchKind::ret && !branch.to.is_outside()) {
            count({{}, branch.to});
        }
    }
}

void EdgeTally::on_event(const Event& event) {
    if (arrivals_ && event.kind == Event::Kind::entered && !event.resumes)
        count({{}, event.location});
}

void EdgeTally::count(Edge edge) {
    const std::uint32_t slot = slot_of(edge);
    ++slots_[slot];
}

}  // namespace branchfuzz
