/// Runs as a row of varints. Each has its outcome, the edges that no run before it has, and two
/// lists of hits: its edges, and its arrivals, which a reader may pass over. A hit is the step from
/// the last one's index, and the count. Runs of one program differ little, so the row compresses
/// well.
#pragma once

#include "engine/coverage/corpus_runner.h"
#include "engine/store/module_numbers.h"

namespace branchfuzz {

class RunPacker {
public:
    /// All runs must index one list of edges.
    void append(const Run& run, Bytes& out);
    /// The modules that the runs mention.
    [[nodiscard]] const ModuleNumbers& numbers() const { return numbers_; }

private:
    ModuleNumbers numbers_;
    std::size_t edges_ = 0;
    /// Room that `append` uses again.
    std::array<Bytes, 2> lists_;
};

class RunUnpacker {
public:
    RunUnpacker(ModuleNumbers numbers, Arrivals arrivals)
        : numbers_(std::move(numbers)), arrivals_(arrivals) {}

    /// Takes the next run off the front of `bytes`. Throws DamagedRecord.
    void take(ByteView& bytes);

    [[nodiscard]] const Outcome& outcome() const { return outcome_; }
    [[nodiscard]] std::span<const EdgeHit> hits() const {
        return std::span(hits_).first(hit_count_);
    }
    [[nodiscard]] std::span<const Edge> edges() const { return edges_; }

private:
    void add_hits(ByteView list);

    ModuleNumbers numbers_;
    Arrivals arrivals_;
    Outcome outcome_;
    /// It never shrinks, so that no run has to clear it.
    std::vector<EdgeHit> hits_;
    std::size_t hit_count_ = 0;
    std::vector<Edge> edges_;
};

}  // namespace branchfuzz
