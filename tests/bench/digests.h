#pragma once

#include <vector>

#include "tracer/base/hash.h"
#include "tracer/image/module_set.h"
#include "tracer/model/tracer.h"

namespace branchfuzz::testing {

/// Keeps a hash of each run's outcome, edges and counts. It serves one tracer.
class Digests final : public TraceSink {
public:
    /// In place of the hash of a run that timed out.
    static constexpr std::uint64_t kTimedOut = 0;

    explicit Digests(const ModuleSet& modules) : modules_(modules) {}

    [[nodiscard]] Wants wants() const override { return Wants::counts(Wants::StartUp::included); }
    bool on_run_end(std::size_t /*index*/, const Outcome& outcome, const EdgeCounts& run) override {
        while (names_.size() < run.edges.size()) {
            const Edge& edge = run.edges[names_.size()];
            names_.push_back(
                hash_bytes(as_bytes(modules_.describe(edge.from) + modules_.describe(edge.to))));
        }
        std::uint64_t digest = hash_bytes(as_bytes(describe(outcome)));
        for (std::size_t i = 0; i < run.counts.size(); ++i) digest += names_[i] * run.counts[i];
        all.push_back(outcome.kind == Outcome::Kind::timed_out ? kTimedOut : digest);
        return true;
    }

    std::vector<std::uint64_t> all;

private:
    const ModuleSet& modules_;
    std::vector<std::uint64_t> names_;
};

}  // namespace branchfuzz::testing
