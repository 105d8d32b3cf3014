#pragma once

#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Why snapshots are given up when this check fails. It continues "because".
constexpr const char* kSnapshotsDiffer =
    "its runs from a snapshot take other edges than fresh ones";

/// How a run ended, and what it covered with its start-up.
struct RunDigest {
    bool operator==(const RunDigest&) const = default;

    int status = 0;
    /// A hash of its edges and their counts, in any order.
    std::uint64_t edges = 0;
};

/// Compares runs from a snapshot with fresh ones, on a seed and, unless the program is slow to
/// start, on its first half. Each fresh run repeats the start-up, so they can be made later, and on
/// another thread.
class SnapshotCheck {
public:
    /// Makes the runs from the snapshot. `restored` must have been started.
    SnapshotCheck(Tracer& restored, ByteView seed, Duration timeout);

    /// True if those differ from the runs of `fresh`, although these repeat.
    [[nodiscard]] bool differs_from(Tracer& fresh) const;

private:
    /// The runs of all inputs, up to the first that does not exit.
    using Round = std::vector<RunDigest>;

    [[nodiscard]] Round run_round(Tracer& tracer) const;

    std::vector<Bytes> inputs_;
    Duration timeout_;
    /// Only a fresh run ends with the launcher's status.
    bool ignores_status_ = false;
    std::vector<Round> restored_;
};

/// Whether two tracers of one program give the same endings, edges and counts, up to the first
/// input that does not exit. Each must do so on one at least.
bool give_same_runs(Tracer& first, Tracer& second, std::span<const ByteView> inputs,
                    Duration timeout);

}  // namespace branchfuzz
