#pragma once

#include <mutex>

#include "engine/fuzz/effort.h"
#include "engine/mutate/random.h"
#include "engine/store/stats.h"

namespace branchfuzz {

/// Shares the effort among the mutators by what each has found for it of late. Every worker has the
/// same ones, in the same order. Thread-safe.
class MutatorShares {
public:
    /// What one batch has cost and given.
    struct Yield {
        std::uint64_t runs = 0;
        Effort effort = 0;
        std::size_t new_edges = 0;
        std::size_t new_counts = 0;
    };

    void set_names(const std::vector<std::string>& names);
    /// One of `candidates`, which are positions among the names.
    std::size_t choose(std::span<const std::size_t> candidates, Random& random) const;
    void credit(std::size_t mutator, const Yield& yield);
    /// Those that have been used.
    [[nodiscard]] std::vector<MutatorStats> report() const;

private:
    struct Account {
        MutatorStats stats;
        // These fade with each find.
        double worth = 0;
        double effort = 0;
        double batches = 0;
    };

    mutable std::mutex mutex_;
    std::vector<Account> accounts_;
};

}  // namespace branchfuzz
