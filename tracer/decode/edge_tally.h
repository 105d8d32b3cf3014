#pragma once

#include <cstdint>
#include <vector>

#include "tracer/base/dense_index.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Edges with their counts. As a sink, it counts the edges of ordered branches.
class EdgeTally final : public TraceSink {
public:
    /// The slots before this one belong to no edge, and may be added to freely.
    static constexpr std::uint32_t kFirstSlot = 8;

    explicit EdgeTally(bool arrivals) : arrivals_(arrivals) {}

    [[nodiscard]] bool counts_arrivals() const { return arrivals_; }
    std::uint32_t slot_of(Edge edge);
    void reserve(std::size_t edges) {
        edges_.reserve(edges);
        slots_.reserve(kFirstSlot + edges);
    }

    [[nodiscard]] std::uint32_t* slots() { return slots_.data(); }

    [[nodiscard]] EdgeCounts counts() const {
        return {edges_.keys(), std::span(slots_).subspan(kFirstSlot)};
    }
    void clear_counts();
    void drop_negative_arrivals();

    [[nodiscard]] Wants wants() const override { return Wants::order(); }
    void on_branches(std::span<const Branch> branches) override;
    void on_event(const Event& event) override;
    bool on_run_end(std::size_t /*index*/, const Outcome& /*outcome*/,
                    const EdgeCounts& /*counts*/) override {
        return true;
    }

private:
    void count(Edge edge);

    bool arrivals_;
    DenseIndex<Edge> edges_;
    std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(kFirstSlot);
};

}  // namespace branchfuzz
