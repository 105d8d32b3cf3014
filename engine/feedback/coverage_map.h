#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "engine/feedback/profile.h"

namespace branchfuzz {

enum class Novelty : std::uint8_t { none, new_count, new_edge };

/// The buckets that a campaign has seen of each edge. Thread-safe.
class CoverageMap {
public:
    struct Totals {
        std::size_t edges = 0;
        std::size_t unstable = 0;
    };

    [[nodiscard]] Novelty judge(const Profile& profile) const;
    /// For each of its hits.
    [[nodiscard]] std::vector<Novelty> judge_each(const Profile& profile) const;
    /// Adds the profile, and returns what it had that was new.
    Novelty add(const Profile& profile);
    /// These edges have varied between runs of one input, and never count as new again.
    void mark_unstable(std::span<const EdgeIndex> edges);

    [[nodiscard]] Totals totals() const;

private:
    struct Cell {
        Buckets seen = 0;
        bool unstable = false;
    };

    [[nodiscard]] Novelty novelty_of(Hit hit) const;
    Cell& reach(EdgeIndex edge);

    mutable std::mutex mutex_;
    std::vector<Cell> cells_;
    Totals totals_;
};

}  // namespace branchfuzz
