#pragma once

#include <optional>

#include "engine/feedback/edge_table.h"
#include "engine/fuzz/flow_distances.h"
#include "engine/fuzz/scheduler.h"
#include "tracer/model/compares.h"

namespace branchfuzz {

/// Chooses the covered edges that are nearest to the places of --focus. Thread-safe.
class Focus {
public:
    Focus(std::span<const NamedCode> places, const EdgeTable& edges, const Scheduler& scheduler,
          std::uint64_t seed)
        : places_(places), edges_(edges), scheduler_(scheduler), random_(seed) {}

    /// For when the seeds have run. Throws an Error for a place that their modules lack.
    void start(const ModuleSet& modules, const Symbolizer& symbolizer);
    /// An edge whose input should be next. Nothing now and then, since the way to a place may lie
    /// far from it in the code.
    std::optional<EdgeIndex> choose();
    /// Whether a place has a known way to it, and no input has got there.
    [[nodiscard]] bool is_under_way() const;
    /// Leaves only the compares that are nearest to the places which no input has reached. It
    /// leaves all if none leads to such a place. The sites must be valid.
    void keep_nearest(Compares& compares);
    /// Takes in the last finds, for the last report.
    void finish();
    [[nodiscard]] std::vector<FocusStats> report();

private:
    struct Near {
        EdgeIndex edge;
        std::uint16_t distance;
        std::uint32_t holders;
    };
    struct Known {
        std::uint32_t from;
        std::uint32_t to;
        std::uint32_t picks = 0;
    };

    /// Of one place's nearest edges.
    static bool is_ahead(const std::vector<Near>& near) {
        return !near.empty() && near.front().distance != 0;
    }
    void catch_up(FlowDistances& distances);

    std::span<const NamedCode> places_;
    const EdgeTable& edges_;
    const Scheduler& scheduler_;
    mutable std::mutex mutex_;
    Random random_;
    std::optional<FlowDistances> distances_;
    /// By edge.
    std::vector<Known> known_;
    /// For each place, the nearest first.
    std::vector<std::vector<Near>> near_;
    std::size_t corpus_size_ = 0;
};

}  // namespace branchfuzz
